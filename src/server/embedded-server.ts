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
  rmSync,
  statSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { messageOf, UsageError } from '../core/errors';
import { oneLine } from '../core/text';
import { setting, withoutCredentials } from '../environment';
import { temporalBinary } from './binary';
import { databaseIn, launchArguments, liveLaunch, recordedLaunch, recordLaunch, type Launch } from './launch';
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
} from './ports';
import { registerAttributes } from './search-attributes';

export interface EmbeddedServer {
  address: string;
  uiUrl: string;
  pid: number;
  database: string;
}

const START_TIMEOUT_MS = 60_000;

/** The stock server polls its queues 20 times a second, which more than doubles the time of a turn. */
const DYNAMIC_CONFIG = [
  'system.enableActivityEagerExecution=true',
  'history.transferProcessorMaxPollRPS=1000',
  'history.visibilityProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxTimeShift="10ms"',
  // An execution that has just closed is erased only after the next of these, which by default are 30 s apart.
  'history.transferProcessorUpdateAckInterval="2s"',
  'frontend.enableServerVersionCheck=false',
];

const defaultHome = (): string => resolve(setting('LOOPFUSE_HOME') ?? join(homedir(), '.loopfuse'));

export const hasEmbeddedDatabase = (home = defaultHome()): boolean => existsSync(databaseIn(home));

export async function serverStatus(home = defaultHome()): Promise<EmbeddedServer | undefined> {
  const recorded = recordedLaunch(home);
  if (recorded && (await answers(recorded))) return serverOf(home, recorded);
  const live = await unrecordedLaunch(home);
  return live && (await answers(live)) ? serverOf(home, live) : undefined;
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
  const recorded = recordedLaunch(home);
  const answer = recorded ? await answers(recorded) : false;
  if (answer) return recorded;
  if (answer === undefined)
    throw silent(recorded!, `, or delete ${join(home, 'server.json')} if it is not Temporal`);
  // It may still be starting, or be on its way out.
  for (const end = Date.now() + 10_000; ; await sleep(200)) {
    const live = await unrecordedLaunch(home);
    if (!live) return undefined;
    if (await answers(live)) return adopt(home, live);
    if (Date.now() > end) throw silent(live);
  }
}

const silent = ({ pid, port }: Launch, or = '') =>
  new UsageError(
    `The embedded server (process ${pid}) does not answer on port ${port}: end that process${or}.`,
  );

/** The server that has the database, whatever `server.json` says. */
async function unrecordedLaunch(home: string): Promise<Launch | undefined> {
  if (!hasEmbeddedDatabase(home)) return undefined;
  return liveLaunch(home).catch((error: unknown) => {
    const file = join(home, 'server.json');
    if (recordedLaunch(home) ?? !existsSync(file)) return undefined;
    throw new UsageError(
      `${file} is damaged, and processes cannot be listed (${messageOf(error)}): end any "temporal server start-dev" that uses ${home}, and delete that file.`,
    );
  });
}

/** Whoever started it may have died before setting it up. */
async function adopt(home: string, launch: Launch): Promise<Launch> {
  try {
    await setUp(home, launch);
    recordLaunch(home, launch);
  } catch {
    // On a disk that is still full, runs can be read and the server stopped, and the next command tries again.
  }
  return launch;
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
  const last = recordedLaunch(home) ?? {
    ...DEFAULT_PORTS,
    mark: `loopfuse-${randomBytes(6).toString('hex')}`,
  };
  const { port, uiPort } = await portsToUse(chosen, last);
  const [database, logFile] = [databaseIn(home), join(home, 'server.log')];
  // Temporal makes its tables only in a file that it creates, and a full disk leaves an empty one.
  const isNew = databaseFiles(home).every((file) => statSync(file).size === 0);
  if (isNew) rmSync(database, { force: true });
  const args = [
    ...launchArguments(home, { port, uiPort, mark: last.mark }),
    ...['--log-level', 'error'],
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
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
  try {
    recordLaunch(home, launch);
    // The server prints its addresses once it listens. Probing sooner could take its port from under it.
    await within(START_TIMEOUT_MS, () => hasEnded() || readFileSync(logFile, 'utf8').includes(`:${uiPort}`));
    if (!(await answers(launch))) {
      const said = oneLine(readFileSync(logFile, 'utf8'), 300) || 'it said nothing, as on a full disk';
      throw new UsageError(`The embedded Temporal server did not start (${said}): see ${logFile}.`);
    }
  } catch (error) {
    child.kill('SIGKILL');
    await within(5000, hasEnded);
    // It holds no run yet, and half of its tables would stop every later start.
    if (isNew) for (const file of databaseFiles(home)) rmSync(file);
    throw error;
  }
  await setUp(home, launch);
  return serverOf(home, launch);
}

const databaseFiles = (home: string) =>
  ['', '-wal', '-shm', '-journal'].map((suffix) => databaseIn(home) + suffix).filter(existsSync);

async function setUp(home: string, launch: Launch): Promise<void> {
  for (const file of databaseFiles(home)) chmodSync(file, 0o600);
  await talk(launch, async (connection) => {
    await registerAttributes(connection, 'default');
    await connection.workflowService.updateNamespace({
      namespace: 'default',
      config: { workflowExecutionRetentionTtl: msToTs('30d') },
    });
  });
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
    database: databaseIn(home),
  };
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
