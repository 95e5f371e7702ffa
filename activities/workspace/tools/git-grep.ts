// Git is run as a command is. So a search sees no more than one does, and can be stopped.
import { execFile } from 'node:child_process';
import { posix } from 'node:path';
import { ToolFailure } from '../../../src/agent/define';
import { runSandboxed, type CommandResult } from '../sandbox';
import { MB } from '../sandbox/settings';
import { mustBeFile, mustExist, type Place } from './paths';
import { invalid, type Folder } from './tool';

const SEARCH_MS = 60_000;
const MOST_BYTES = 16 * MB;
const NOT_FOUND = 127;

/** Git is to find no repository and no settings, since either could hide files or name a program to run. */
const ALONE = {
  GIT_DIR: '/dev/null',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_ATTR_NOSYSTEM: '1',
  HOME: '/dev/null',
  LANG: 'C.UTF-8',
};

/** Git lists a folder that is no repository only in this way: as the files that lack what nothing can match. */
export const EVERY_FILE = ['--text', '--files-without-match', '-e', '', '--and', '--not', '-e', ''];

type Ran = Pick<CommandResult, 'output' | 'exitCode' | 'exceeded'>;

function inSandbox(args: string[], { root, readOnly, signal }: Folder): Promise<Ran> {
  const words = args.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  // A warning about a file that cannot be opened would land among the results.
  const command = `git ${words} 2>/tmp/errors; code=$?; [ $code -le 1 ] || cat /tmp/errors; exit $code`;
  const limits = { outputBytes: MOST_BYTES, keptBytes: 2 * MOST_BYTES };
  return runSandboxed({ root, readOnly, command, env: ALONE, timeoutMs: SEARCH_MS, limits, signal });
}

/** This needs no shell, and so serves any system. */
function plainly(args: string[], { root, signal }: Folder): Promise<Ran> {
  const env = { ...ALONE, PATH: process.env.PATH };
  const options = { env, timeout: SEARCH_MS, maxBuffer: MOST_BYTES, signal };
  return new Promise((resolve, reject) =>
    execFile('git', ['-C', root, ...args], options, (error, output, errors) => {
      const code = error?.code === 'ENOENT' ? NOT_FOUND : (error?.code ?? (error ? 128 : 0));
      if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') resolve({ output, exitCode: 0, exceeded: 'output' });
      else if (typeof code === 'string') reject(new Error(`The search failed: ${code}.`, { cause: error }));
      else
        resolve({
          output: code > 1 ? errors : output,
          exitCode: code,
          exceeded: error?.killed ? 'time' : undefined,
        });
    }),
  );
}

async function run(from: string, args: string[], folder: Folder): Promise<Ran> {
  const start = folder.sandbox === false ? plainly : inSandbox;
  const ran = await start(['-C', from, 'grep', '--no-index', '--null', ...args], folder);
  if (ran.exitCode === NOT_FOUND)
    throw new ToolFailure(
      'A search needs the program git. Install it, as with "apt-get install git" or "brew install git".',
      {
        errorClass: 'unknown',
        nothingHappened: true,
      },
    );
  if (ran.exceeded === 'time')
    throw invalid(`The search took over ${SEARCH_MS / 1000} s.`, 'Give a narrower path.');
  return ran;
}

/** The paths in `output` lack `prefix`. `glob` only saves work: files that do not match it may be searched too. */
export async function gitGrep(flags: string[], glob: string | undefined, place: Place, folder: Folder) {
  const isFolder = mustExist(place).isDirectory();
  if (!isFolder) mustBeFile(place);
  const ending = glob?.match(/^(?!!)(?:[\w./*-]*\/)?(\*\.\w+)$/)?.[1] ?? '*';
  const unignored = (name: string, files: string) => [
    '--exclude-standard',
    '--',
    `./${posix.join(name.replace(/[*?[\\]/g, '\\$&'), files)}`,
  ];
  const search = async (from: string, prefix: string, paths: string[]) => {
    const { output, exitCode, exceeded } = await run(from, [...flags, ...paths], folder);
    const failure =
      exitCode > 1 && !exceeded
        ? (output.match(/fatal: (.*)\s*$/)?.[1] ?? `The search ended with code ${exitCode}.`)
        : undefined;
    return { output, prefix, failure, isPartial: exceeded !== undefined };
  };
  const at = folder.sandbox === false ? place.path : place.name;
  if (!isFolder) {
    const name = posix.basename(place.name);
    return search(at.slice(0, -name.length) || '.', posix.dirname(place.name), ['--', `:(literal)${name}`]);
  }
  if (place.isReadOnly || place.name === '.') return search(at, place.name, unignored('.', ending));
  // From the root, every .gitignore on the way counts. If they leave nothing of the folder, all of it is meant.
  const { exitCode } = await run('.', ['--quiet', ...EVERY_FILE, ...unignored(place.name, '*')], folder);
  return exitCode === 0
    ? search('.', '.', unignored(place.name, ending))
    : search(at, place.name, ['--', ending]);
}
