// Which server was last started for a home: as `server.json` has it, or else as the list of processes shows.
import { execFile } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { z } from 'zod';
import { messageOf, UsageError } from '../core/errors';
import { writeWholeFile } from '../whole-file';
import { HOST } from './ports';

const port = z.int().min(1).max(65_535);
const launchSchema = z.object({
  pid: z.int32().positive(),
  port,
  uiPort: port,
  /** A namespace that only this home's server has, which tells it from a stranger on the same port. */
  mark: z.string().regex(/^[\w-]+$/),
});

export type Launch = z.output<typeof launchSchema>;

export const databaseIn = (home: string): string => join(home, 'temporal.db');

/** Undefined if the file is missing or damaged. */
export function recordedLaunch(home: string): Launch | undefined {
  try {
    return launchSchema.parse(JSON.parse(readFileSync(join(home, 'server.json'), 'utf8')));
  } catch {
    return undefined;
  }
}

export function recordLaunch(home: string, launch: Launch): void {
  const file = join(home, 'server.json');
  try {
    writeWholeFile(file, JSON.stringify(launch));
  } catch (error) {
    throw new UsageError(`Cannot write ${file} (${messageOf(error)}): mend that, and try again.`);
  }
}

/** `liveLaunch` reads these back, so they keep their order. */
export const launchArguments = (home: string, { port, uiPort, mark }: Omit<Launch, 'pid'>): string[] => [
  ...['server', 'start-dev', '--ip', HOST, '--port', `${port}`, '--ui-port', `${uiPort}`],
  ...['--namespace', mark, '--db-filename', databaseIn(home), '--sqlite-pragma', 'journal_mode=WAL'],
];

const COMMAND_LINE =
  /^\s*(\d+) .* start-dev --ip \S+ --port (\d+) --ui-port (\d+) --namespace (\S+) --db-filename "?(.+?)"? --sqlite-pragma /;

/** The launch of the process that has this home's database. Temporal itself would let a second one share it. */
export async function liveLaunch(home: string): Promise<Launch | undefined> {
  for (const line of await commandLines()) {
    const [, pid, port, uiPort, mark, database] =
      (line.includes('--db-filename') && COMMAND_LINE.exec(line)) || [];
    if (database && isSameFolder(dirname(database), home))
      return { pid: Number(pid), port: Number(port), uiPort: Number(uiPort), mark: mark! };
  }
  return undefined;
}

function isSameFolder(a: string, b: string): boolean {
  try {
    return realpathSync(a) === realpathSync(b);
  } catch {
    return false;
  }
}

/** Each begins with its process's id. Small Linux images have no `ps`. */
async function commandLines(): Promise<string[]> {
  if (process.platform === 'linux') {
    const lines = [];
    for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
      const words = await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
      lines.push(`${pid} ${words.replaceAll('\0', ' ')}`);
    }
    return lines;
  }
  const query = "Get-CimInstance Win32_Process | % { '{0} {1}' -f $_.ProcessId, $_.CommandLine }";
  const [program, ...args] =
    process.platform === 'win32'
      ? ['powershell', '-NoProfile', '-Command', query]
      : ['ps', '-Aww', '-o', 'pid=', '-o', 'args='];
  const { stdout } = await promisify(execFile)(program, args, { maxBuffer: Infinity, windowsHide: true });
  return stdout.split('\n');
}
