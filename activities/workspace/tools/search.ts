// Both searches are ripgrep's, run as a command is. So they see no more than one does, and can be stopped.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import { z } from 'zod';
import { noResults } from '../../../src/agent/define';
import { runSandboxed, type CommandResult } from '../sandbox';
import { MB } from '../sandbox/settings';
import { locate, mustBeFile, mustExist, type Place } from './paths';
import { invalid, pageOf, workspaceTool, type Folder } from './tool';

const SEARCH_MS = 60_000;
const MATCH_MS = 1000;
const MOST_BYTES = 16 * MB;
const MOST_RESULTS = 250;
const RIPGREP_INSIDE = '/opt/rg';

/** `@vscode/ripgrep` finds it in the same way, but is only an ES module. */
const ripgrepPath = () =>
  require.resolve(
    `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg${process.platform === 'win32' ? '.exe' : ''}`,
    { paths: [dirname(require.resolve('@vscode/ripgrep'))] },
  );

const ALWAYS = [
  ...['--no-config', '--no-messages', '--no-require-git', '--no-ignore-global', '--hidden', '--glob=!.git'],
  ...['--sort=path', '--null', '--path-separator=/'],
];

type Ran = Pick<CommandResult, 'output' | 'exitCode' | 'exceeded'>;

function inSandbox(args: string[], { root, readOnly, signal }: Folder): Promise<Ran> {
  return runSandboxed({
    root,
    command: [RIPGREP_INSIDE, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' '),
    readOnly: { ...readOnly, [RIPGREP_INSIDE]: ripgrepPath() },
    timeoutMs: SEARCH_MS,
    limits: { outputBytes: MOST_BYTES, keptBytes: 2 * MOST_BYTES },
    signal,
  });
}

/** This needs no shell, and so serves any system. The folders above the root get no say in what is ignored. */
function plainly(args: string[], { root, signal }: Folder): Promise<Ran> {
  const ignores = existsSync(join(root, '.gitignore')) ? ['--ignore-file=.gitignore'] : [];
  const options = { cwd: root, env: {}, timeout: SEARCH_MS, maxBuffer: MOST_BYTES, signal };
  return new Promise((resolve, reject) =>
    execFile(ripgrepPath(), ['--no-ignore-parent', ...ignores, ...args], options, (error, output, errors) => {
      const code = error?.code ?? 0;
      if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') resolve({ output, exitCode: 0, exceeded: 'output' });
      else if (typeof code === 'string') reject(new Error(`The search failed: ${code}.`, { cause: error }));
      else
        resolve({ output: output || errors, exitCode: code, exceeded: error?.killed ? 'time' : undefined });
    }),
  );
}

/** The records that ripgrep prints, each ended by `end`. */
async function ripgrep(flags: string[], end: string, place: Place, folder: Folder) {
  if (!mustExist(place).isDirectory()) mustBeFile(place);
  const { sandbox = true } = folder;
  const target = place.isReadOnly && !sandbox ? place.path : place.name;
  const args = [...ALWAYS, ...flags, '--', target === '-' ? './-' : target];
  const { output, exitCode, exceeded } = await (sandbox ? inSandbox : plainly)(args, folder);
  if (exceeded === 'time')
    throw invalid(`The search took over ${SEARCH_MS / 1000} s.`, 'Give a narrower path.');
  // It also exits with 2 for a file that it could not open.
  if (exitCode === 2 && output.trim() && !output.includes('\0'))
    throw invalid(output.replace(/^rg: /, '').trim());
  const records = output.split(end).slice(0, -1);
  const named = (record: string) =>
    target === place.name ? record.replace(/^\.\//, '') : place.name + record.slice(target.length);
  return { records: records.map(named), isPartial: exceeded !== undefined };
}

/** A pattern with no slash is for a file's name, at any depth. Any other starts at the searched folder, or at the root. */
function matching(paths: string[], pattern: string, place: Place): string[] {
  const isExcluding = pattern.startsWith('!');
  const glob = pattern.replace(/^!/, '').replace(/^\/workspace\//, './');
  const regex = picomatch.makeRe(glob.includes('/') ? glob : `**/${glob}`, { dot: true });
  const start = place.name === '.' ? 0 : place.name.length + 1;
  const select = () =>
    paths.filter((path) => (regex.test(path.slice(start)) || regex.test(path)) !== isExcluding);
  try {
    // Ripgrep's own globs would overrule .gitignore. A regular expression can be stopped only in this way.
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
    const { records, isPartial } = await ripgrep(['--files'], '\0', place, folder);
    const rest = narrowed ? `./${glob || posix.basename(base)}` : pattern;
    return paged(matching(records, rest, place), isPartial, page);
  },
});

export const grep = workspaceTool({
  description:
    "Searches the text of files for a regular expression, in ripgrep's syntax, and gives PATH:LINE:TEXT for each " +
    'match. It leaves out binary files, and what .gitignore names.',
  input: z.strictObject({
    pattern: z.string().min(1).max(10_000),
    path,
    glob: z.string().max(1000).optional().describe('Only the files that match this, such as "*.ts"'),
    output_mode: z
      .enum(['content', 'files_with_matches', 'count'])
      .optional()
      .describe('The default is content.'),
    ignore_case: z.boolean().optional(),
    literal: z.boolean().optional().describe('The pattern is plain text'),
    multiline: z.boolean().optional().describe('A match may span lines'),
    context: z.int().min(0).max(100).optional().describe('How many lines to show around each match'),
    ...paging,
  }),
  changes: false,
  async run({ pattern, path, glob, output_mode = 'content', context, ...more }, folder) {
    const place = await locate(path || '.', folder);
    const ending = glob?.match(/(?<=^|\/)\*\.(\w+|\{[\w,]+\})$/)?.[0];
    const flags = [
      ['--with-filename', '--crlf', '--engine=auto', `--regexp=${pattern}`],
      output_mode === 'content'
        ? [
            '--line-number',
            '--max-columns=500',
            '--max-columns-preview',
            '--no-context-separator',
            `--context=${context ?? 0}`,
          ]
        : ['--count'],
      more.ignore_case ? '--ignore-case' : [],
      more.literal ? '--fixed-strings' : [],
      more.multiline ? '--multiline' : [],
      // This only saves work.
      ending && !glob.startsWith('!') ? [`--type-add=wanted:${ending}`, '--type=wanted'] : [],
    ].flat();
    const { records, isPartial } = await ripgrep(flags, '\n', place, folder);
    const found = records
      .filter((record) => record.includes('\0'))
      .map((record) => record.split('\0', 2) as [string, string]);
    const files = [...new Set(found.map(([file]) => file))];
    const shown = new Set(
      (glob ? matching(files, glob, place) : files).filter(
        (file) => !folder.isSecret?.(resolve(folder.root, file)),
      ),
    );
    // As in grep, a line that is only beside a match has dashes for colons.
    const lines = found
      .filter(([file]) => shown.has(file))
      .map(([file, rest]) => `${file}${/^\d+-/.test(rest) ? '-' : ':'}${rest.replace(/\r$/, '')}`);
    return paged(output_mode === 'files_with_matches' ? [...shown] : lines, isPartial, more);
  },
});
