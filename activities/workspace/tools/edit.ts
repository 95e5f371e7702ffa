import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { file_path } from './files';
import { LARGEST_FILE, locate, readBytes, writeBytes } from './paths';
import { linesOf, numbered, textFile, withLf } from './text-file';
import { counted, invalid, pageOf, workspaceTool } from './tool';

const AROUND = 3;
const MOST_SHOWN = 40;
const MOST_PLACES = 100_000;
const MOST_COMPARED = 20_000;

export const edit = workspaceTool({
  description:
    'Replaces exact text in a file. old_string must be there once, with the same indentation, and without the line ' +
    "numbers that read shows. The file's encoding and line endings are kept.",
  input: z.strictObject({
    file_path,
    old_string: z.string().describe('The text to replace, with enough around it to be unique'),
    new_string: z.string().describe('The text to put in its place'),
    replace_all: z.boolean().optional().describe('Replace it wherever it is'),
  }),
  changes: true,
  async run({ file_path, old_string, new_string, replace_all }, folder) {
    const [before, after] = [withLf(old_string), withLf(new_string)];
    if (before === '') throw invalid('old_string is empty.', 'To make a file, use write.');
    if (before === after) throw invalid('old_string and new_string are the same, so nothing would change.');
    const place = await locate(file_path, folder);
    const file = textFile(await readBytes(place));
    if (!file) throw invalid(`${place.name} is a binary file.`);
    if (
      file.encoding === 'windows-1252' &&
      [before, after].some((it) => file.textOf(file.unitsOf(it)) !== it)
    )
      throw invalid(
        `${place.name} is not in UTF-8, and cannot hold some of those characters.`,
        'Convert it first, as with iconv.',
      );

    const flat = withLf(file.units);
    const wanted = file.unitsOf(before);
    // Places that overlap are each a way to read the call.
    const places = placesOf(wanted, flat, replace_all ? wanted.length : 1);
    const lineAt = (at: number) => flat.slice(0, at).split('\n').length;
    if (places.length === 0) throw notFound(place.name, linesOf(file.textOf(flat)), before, after);
    if (places.length > MOST_PLACES || places.length * after.length > LARGEST_FILE)
      throw invalid(`old_string is in too many places of ${place.name}.`, 'Use a command such as sed.');
    if (places.length > 1 && !replace_all)
      throw invalid(
        `old_string is in ${place.name} ${places.length} times, first at lines ${places.slice(0, 5).map(lineAt).join(', ')}.`,
        'Add the lines around the one that you mean, or set replace_all.',
      );

    const units = replaced(file.units, places, wanted.length, file.unitsOf(after));
    await writeBytes(place, file.bytesOf(units));
    const shown = excerpt(linesOf(file.textOf(units)), lineAt(places[0]!), after.split('\n').length);
    return `Edited ${place.name} in ${counted(places.length, 'place')}.\n${shown}`;
  },
});

function placesOf(wanted: string, text: string, step: number): number[] {
  const places: number[] = [];
  for (
    let at = text.indexOf(wanted);
    at >= 0 && places.length <= MOST_PLACES;
    at = text.indexOf(wanted, at + step)
  )
    places.push(at);
  return places;
}

/** `places` and `length` count a CRLF as one. New lines end as the line does in which they are put. */
function replaced(units: string, places: number[], length: number, replacement: string): string {
  let crlf = units.indexOf('\r\n');
  let passed = 0;
  const inUnits = (at: number) => {
    for (; crlf >= 0 && crlf < at + passed; crlf = units.indexOf('\r\n', crlf + 2)) passed += 1;
    return at + passed;
  };
  const lastBreak = units.lastIndexOf('\n');
  let result = '';
  let done = 0;
  let lineEnd = -1;
  for (const at of places) {
    const start = inUnits(at);
    if (lineEnd < start) lineEnd = start > lastBreak ? lastBreak : units.indexOf('\n', start);
    result += units.slice(done, start);
    result += units[lineEnd - 1] === '\r' ? replacement.replaceAll('\n', '\r\n') : replacement;
    done = inUnits(at + length);
  }
  return result + units.slice(done);
}

function excerpt(lines: string[], line: number, count: number): string {
  const first = Math.max(1, line - AROUND);
  const last = line - 1 + Math.min(count, MOST_SHOWN) + AROUND;
  return pageOf(numbered(lines.slice(first - 1, last), first)).join('\n');
}

/** Shows what is there instead, which saves the model a read. */
function notFound(name: string, lines: string[], before: string, after: string): Error {
  const missing = `old_string is not in ${name}.`;
  if (linesOf(before).every((line) => /^\s*\d+\t/.test(line)))
    return invalid(missing, 'Leave out the line numbers, and the tab after each.');
  const wanted = linesOf(before).map((line) => line.trim());
  const anchor = wanted.reduce((best, line) => (line.length > best.length ? line : best), '');
  const start = anchor.slice(0, 120);
  const trimmed = lines.slice(0, MOST_COMPARED).map((line) => line.trim());
  const gaps = trimmed.map((line) => (line.includes(anchor) ? 0 : distance(line.slice(0, 120), start)));
  const least = Math.min(...gaps);
  const isMade = after.trim().length > 10 && lines.join('\n').includes(after);
  const made = isMade ? ' new_string is, so the edit may have been made already.' : '';
  if (!anchor || least > start.length / 2)
    return invalid(missing + made, 'Read the file, and copy the text from it.');
  const line = gaps.indexOf(least) - wanted.indexOf(anchor) + 1;
  const isSpacing = wanted.every((text, at) => trimmed[line - 1 + at] === text);
  const lead = isSpacing ? 'This differs from it only in spaces or tabs' : 'This is the most like it';
  return invalid(
    `${missing}${made} ${lead}:\n${excerpt(lines, line, wanted.length)}`,
    'Copy the text exactly.',
  );
}
