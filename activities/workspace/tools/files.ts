import { z } from 'zod';
import { kindOf } from '../../../src/client/attachments';
import { locate, readBytes, writeBytes } from './paths';
import { linesOf, numbered, textFile } from './text-file';
import { counted, invalid, pageOf, workspaceTool } from './tool';

const MOST_LINES = 2000;

export const file_path = z.string().min(1).describe("Relative to the workspace's root");

export const read = workspaceTool({
  description:
    'Reads a file. Each line of text comes after its number and a tab, which are not part of the file. A long file ' +
    'comes a page at a time. It also shows images and PDFs.',
  input: z.strictObject({
    file_path,
    offset: z.int().min(0).optional().describe('The number of the first line to read. The first is 1.'),
    limit: z.int().min(1).optional().describe('How many lines to read'),
  }),
  changes: false,
  async run({ file_path, offset, limit = MOST_LINES }, folder) {
    const place = await locate(file_path, folder);
    const bytes = await readBytes(place);
    const file = bytes.toString('latin1', 0, 5) === '%PDF-' ? undefined : textFile(bytes);
    if (!file) {
      if (typeof kindOf(bytes) !== 'string') return bytes;
      throw invalid(`${place.name} is a binary file of ${counted(bytes.length, 'byte')}.`);
    }
    const lines = linesOf(file.textOf(file.units));
    if (lines.length === 0) return '[The file is empty.]';
    const first = offset || 1;
    if (first > lines.length) throw invalid(`${place.name} has only ${counted(lines.length, 'line')}.`);
    const page = pageOf(numbered(lines.slice(first - 1, first - 1 + limit), first));
    const next = first + page.length;
    if (next <= lines.length)
      page.push(`[Lines ${first} to ${next - 1} of ${lines.length}. To read on, use offset ${next}.]`);
    return page.join('\n');
  },
});

export const write = workspaceTool({
  description:
    'Writes a whole file, and makes its folders. It replaces what was there. To change a part of a file, use edit.',
  input: z.strictObject({ file_path, content: z.string() }),
  changes: true,
  async run({ file_path, content }, folder) {
    if (file_path.endsWith('/')) throw invalid(`${file_path} names a folder, and not a file.`);
    const place = await locate(file_path, folder);
    await writeBytes(place, Buffer.from(content));
    return `${place.stats ? 'Replaced' : 'Created'} ${place.name}, with ${counted(linesOf(content).length, 'line')}.`;
  },
});
