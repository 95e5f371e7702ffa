// The real `temporal server start-dev`, one for each LOOPFUSE_HOME, left running in the background.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { messageOf, UsageError } from '../core/errors';
import { setting, withoutCredentials } from '../environment';
import { temporalBinary } from './binary';
import { withLock } from './lock';
import {
  chosenPorts,
  DEFAULT_PORTS,
  HOST,
  isFree,
  portsToUse,
  refuseOtherPorts,
  type Chosen,
  type PortFlags,
  type Ports,
} from './ports';
import { registerAttributes } from './search-attributes';

export interface EmbeddedServer {
  address: string;
  uiUrl: string;
  pid: number;
  database: string;
}

/** The content of `server.json`. */
interface Launch extends Ports {
  pid: number;
  /** A namespace that only this home's server has, which tells it from a stranger on the same port. */
  mark: string;
}

const START_TIMEOUT_MS = 60_000;

/** The stock server polls its queues 20 times a second, which more than doubles the time of a turn. */
const DYNAMIC_CONFIG = [
  'system.enableActivityEagerExecution=true',
  'history.transferProcessorMaxPollRPS=1000',
  'history.visibilityProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxTimeShift="10ms"',
  'frontend.enableServerVersionCheck=false',
];

const defaultHome = (): string => resolve(setting('LOOPFUSE_HOME') ?? join(homedir(), '.loopfuse'));

export const hasEmbeddedDatabase = (home = defaultHome()): boolean => existsSync(join(home, 'temporal.db'));

export async function serverStatus(home = defaultHome()): Promise<EmbeddedServer | undefined> {
  const launch = lastLaunch(home);
  return launch && (await answers(launch)) ? serverOf(home, launch) : undefined;
}

export async function ensureServer(home = defaultHome(), flags?: PortFlags): Promise<EmbeddedServer> {
  const chosen = chosenPorts(flags);
  return locked(home, async () => {
    const running = await runningServer(home);
    if (!running) return start(home, chosen);
    refuseOtherPorts(chosen, running);
    return serverOf(home, running);
  });
}

/** False if it was not running. */
export function stopServer(home = defaultHome()): Promise<boolean> {
  return locked(home, async () => {
    const server = await runningServer(home);
    if (!server) return false;
    process.kill(server.pid, 'SIGTERM');
    // A kill loses nothing either: the database is written before each acknowledgement.
    if (!(await within(8000, () => !alive(server.pid)))) process.kill(server.pid, 'SIGKILL');
    return true;
  });
}

async function locked<T>(home: string, work: () => Promise<T>): Promise<T> {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new UsageError(
      `Cannot use ${home} (${messageOf(error)}): set LOOPFUSE_HOME to a folder that you can write.`,
    );
  }
  return withLock(join(home, 'server.lock'), work);
}

/** Refuses to guess about a server that may be alive, since Temporal would let a second one share its database. */
async function runningServer(home: string): Promise<Launch | undefined> {
  const launch = lastLaunch(home);
  if (!launch) return undefined;
  const answer = await answers(launch);
  if (answer !== undefined) return answer ? launch : undefined;
  throw new UsageError(
    `The embedded server (process ${launch.pid}) does not answer on port ${launch.port}: end that process, ` +
      `or delete ${join(home, 'server.json')} if it is not Temporal.`,
  );
}

/** Whether the server of this launch is up. Undefined when something holds its port and says nothing. */
async function answers(launch: Launch): Promise<boolean | undefined> {
  if (!alive(launch.pid) || (await isFree(launch.port))) return false;
  return talk(launch, async ({ workflowService }) => {
    const { namespaces } = await workflowService.listNamespaces({ pageSize: 1000 });
    return namespaces.some(({ namespaceInfo }) => namespaceInfo?.name === launch.mark);
  }).catch(() => undefined);
}

async function start(home: string, chosen: Chosen): Promise<EmbeddedServer> {
  const binary = await temporalBinary();
  // The same ports as last time, where they are free, so that workers reconnect and links still work.
  const last = lastLaunch(home) ?? {
    ...DEFAULT_PORTS,
    mark: `loopfuse-${randomBytes(6).toString('hex')}`,
  };
  const { port, uiPort } = await portsToUse(chosen, last);
  const [database, logFile] = [join(home, 'temporal.db'), join(home, 'server.log')];
  const args = [
    ...[
      'server',
      'start-dev',
      '--ip',
      HOST,
      '--port',
      `${port}`,
      '--ui-port',
      `${uiPort}`,
      '--namespace',
      last.mark,
    ],
    ...['--db-filename', database, '--sqlite-pragma', 'journal_mode=WAL', '--log-level', 'error'],
    ...DYNAMIC_CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
  ];
  const log = openSync(logFile, 'w', 0o600);
  const child = spawn(binary, args, {
    cwd: home,
    env: withoutCredentials(),
    detached: true,
    stdio: ['ignore', log, log],
    windowsHide: true,
  });
  closeSync(log);
  await once(child, 'spawn');
  child.unref();

  const launch = { pid: child.pid!, port, uiPort, mark: last.mark };
  writeFileSync(join(home, 'server.json.new'), JSON.stringify(launch));
  renameSync(join(home, 'server.json.new'), join(home, 'server.json'));
  // The server prints its addresses once it listens. Probing sooner could take its port from under it.
  await within(
    START_TIMEOUT_MS,
    () => child.exitCode !== null || readFileSync(logFile, 'utf8').includes(`:${uiPort}`),
  );
  if (!(await answers(launch))) {
    child.kill('SIGKILL');
    throw new UsageError(`The embedded Temporal server did not start: see ${logFile}.`);
  }
  for (const file of [database, `${database}-wal`, `${database}-shm`].filter(existsSync))
    chmodSync(file, 0o600);
  await talk(launch, async (connection) => {
    await registerAttributes(connection, 'default');
    await connection.workflowService.updateNamespace({
      namespace: 'default',
      config: { workflowExecutionRetentionTtl: msToTs('30d') },
    });
  });
  return serverOf(home, launch);
}

async function talk<T>({ port }: Launch, work: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = Connection.lazy({ address: `${HOST}:${port}` });
  try {
    return await connection.withDeadline(Date.now() + 10_000, () => work(connection));
  } finally {
    await connection.close();
  }
}

function serverOf(home: string, { port, uiPort, pid }: Launch): EmbeddedServer {
  return {
    address: `${HOST}:${port}`,
    uiUrl: `http://${HOST}:${uiPort}`,
    pid,
    database: join(home, 'temporal.db'),
  };
}

function lastLaunch(home: string): Launch | undefined {
  const file = join(home, 'server.json');
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Launch) : undefined;
}

function alive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function within(ms: number, done: () => boolean): Promise<boolean> {
  for (const end = Date.now() + ms; !done(); await sleep(25)) if (Date.now() > end) return false;
  return true;
}
