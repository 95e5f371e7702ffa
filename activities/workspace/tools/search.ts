import { posix, resolve } from 'node:path';
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import { z } from 'zod';
import { noResults } from '../../../src/agent/define';
import { EVERY_FILE, gitGrep } from './git-grep';
import { locate, type Place } from './paths';
import { invalid, pageOf, workspaceTool } from './tool';

const MATCH_MS = 1000;
const MOST_RESULTS = 250;
const LONGEST_LINE = 500;

/** What git prints for a file: its path, and a count or a line's number. A line that matches has a column too. */
const RECORD = /(?:--\n)?([^\0]+)\0(\d+)(?:\0(\d+\0)?([^\n]*))?\n/gy;
/** What POSIX's expressions would read in another way than Perl's. */
const PERL_ONLY = /\\[\w<>`']|\[[^\]]*\\|\([?*]/;

/** A pattern with no slash is for a file's name, at any depth. Any other starts at the searched folder, or at the root. */
function matching(paths: string[], pattern: string, place: Place): string[] {
  const isExcluding = pattern.startsWith('!');
  const glob = pattern.replace(/^!/, '').replace(/^\/workspace\//, './');
  const regex = picomatch.makeRe(glob.includes('/') ? glob : `**/${glob}`, { dot: true });
  const start = place.name === '.' ? 0 : place.name.length + 1;
  const select = () =>
    paths.filter((path) => (regex.test(path.slice(start)) || regex.test(path)) !== isExcluding);
  try {
    // A regular expression can be stopped only in this way.
    return runInNewContext(
      'select()',
      { select },
      { timeout: MATCH_MS + Math.ceil(paths.length / 50) },
    ) as string[];
  } catch {
    throw invalid(`The pattern ${pattern} takes too long to match.`, 'Use fewer stars.');
  }
}

const paging = {
  offset: z.int().min(0).optional().describe('How many results to skip'),
  limit: z.int().min(1).optional().describe(`How many results to give. The default is ${MOST_RESULTS}.`),
};

function paged(all: string[], isPartial: boolean, { offset = 0, limit = MOST_RESULTS }): unknown {
  const partial = isPartial ? ['[The search found too much, and was stopped early. Make it narrower.]'] : [];
  if (all.length === 0)
    return noResults(partial[0] ?? 'No matches. What .gitignore names is left out, unless path names it.');
  if (offset >= all.length) return noResults(`The results end at ${all.length}.`);
  const page = pageOf(all.slice(offset, offset + limit));
  const next = offset + page.length;
  if (next < all.length)
    page.push(`[Results ${offset + 1} to ${next} of ${all.length}. For more, use offset ${next}.]`);
  return [...page, ...partial].join('\n');
}

const cut = (line: string) =>
  line.length > LONGEST_LINE
    ? `${line.slice(0, LONGEST_LINE).replace(/[\ud800-\udbff]$/, '')} [The line goes on.]`
    : line;

const path = z.string().optional().describe("Where to search. The default is the workspace's root.");

export const glob = workspaceTool({
  description:
    'Lists the files whose paths match a pattern, such as "src/**/*.ts". A pattern with no slash matches names at any ' +
    'depth. It leaves out what .gitignore names.',
  input: z.strictObject({ pattern: z.string().min(1).max(1000), path, ...paging }),
  changes: false,
  async run({ pattern, path, ...page }, folder) {
    // Only the folder that a pattern begins with is searched, even one that git ignores.
    const { base, glob, negated } = picomatch.scan(pattern, { unescape: true });
    const isBased = !path && !negated && base !== '';
    const start = isBased && (await locate(glob ? base : posix.dirname(base), folder));
    const narrowed = start && start.name !== '.' && start.stats?.isDirectory() && start;
    const place = narrowed || (await locate(path || '.', folder));
    const rest = narrowed ? `./${glob || posix.basename(base)}` : pattern;
    const { output, prefix, failure, isPartial } = await gitGrep(EVERY_FILE, rest, place, folder);
    if (failure) throw invalid(failure);
    const files = output
      .split('\0')
      .slice(0, -1)
      .map((file) => posix.join(prefix, file));
    return paged(matching(files, rest, place), isPartial, page);
  },
});

export const grep = workspaceTool({
  description:
    "Searches the text of files for a regular expression, in Perl's syntax, line by line, and gives PATH:LINE:TEXT for each " +
    'match. It leaves out binary files, and what .gitignore names.',
  input: z.strictObject({
    pattern: z
      .string()
      .min(1)
      .max(10_000)
      .refine((it) => !/[\n\0]/.test(it), 'A pattern is one line, with no NUL character'),
    path,
    glob: z.string().max(1000).optional().describe('Only the files that match this, such as "*.ts"'),
    output_mode: z
      .enum(['content', 'files_with_matches', 'count'])
      .optional()
      .describe('The default is content.'),
    ignore_case: z.boolean().optional(),
    literal: z.boolean().optional().describe('The pattern is plain text'),
    context: z.int().min(0).max(100).optional().describe('How many lines to show around each match'),
    ...paging,
  }),
  changes: false,
  async run({ pattern, path, glob, output_mode = 'content', context, ...more }, folder) {
    const place = await locate(path || '.', folder);
    const flags = [
      ['-I', ...(more.ignore_case ? ['--ignore-case'] : [])],
      output_mode === 'content' ? ['--line-number', '--column', `--context=${context ?? 0}`] : ['--count'],
    ].flat();
    const search = (syntax: string, text: string) =>
      gitGrep([...flags, syntax, '-e', text], glob, place, folder);
    // A line may end with CRLF, and the first may begin with a byte order mark.
    const perl = `(*ANYCRLF)${pattern.replace(/^\^/, '^(?:\ufeff)?')}`;
    let result = await (more.literal ? search('-F', pattern) : search('-P', perl));
    // Some builds of git lack Perl's syntax, and the others give up on a pattern that backtracks too much.
    if (result.failure && !more.literal && !PERL_ONLY.test(pattern))
      result = await search('-E', pattern.replace(/(?<!\\)\$$/, '\r?$'));
    const { output, prefix, failure, isPartial } = result;
    if (failure)
      throw invalid(
        failure.replace(perl, () => pattern),
        'Mend or simplify the pattern, or set literal.',
      );
    const found = [...output.matchAll(RECORD)].map(([, name, number, column, text]) => {
      const file = posix.join(prefix, name!);
      if (text === undefined) return { file, line: `${file}:${number}` };
      // As in grep, a line that is only beside a match has dashes for colons.
      return { file, line: [file, number, cut(text.replace(/^\ufeff|\r$/g, ''))].join(column ? ':' : '-') };
    });
    const files = [...new Set(found.map(({ file }) => file))];
    const shown = new Set(
      (glob ? matching(files, glob, place) : files).filter(
        (file) => !folder.isSecret?.(resolve(folder.root, file)),
      ),
    );
    const lines = found.filter(({ file }) => shown.has(file)).map(({ line }) => line);
    return paged(output_mode === 'files_with_matches' ? [...shown] : lines, isPartial, more);
  },
});
