import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { UsageError } from '../core/errors';
import { setting } from '../environment';

export const HOST = '127.0.0.1';

export interface Ports {
  port: number;
  uiPort: number;
}

export const DEFAULT_PORTS: Ports = { port: 7233, uiPort: 8233 };

const SETTINGS = {
  port: { variable: 'LOOPFUSE_PORT', flag: '--port' },
  uiPort: { variable: 'LOOPFUSE_UI_PORT', flag: '--ui-port' },
};

/** A port that the user has asked for, and the flag or variable that asked. */
interface Choice {
  port: number;
  by: string;
}

export type Chosen = Partial<Record<keyof Ports, Choice>>;

export type PortFlags = Partial<Record<keyof Ports, string>>;

/** A flag comes before its variable. */
export function chosenPorts(flags: PortFlags = {}): Chosen {
  const [port, uiPort] = [choiceOf('port', flags), choiceOf('uiPort', flags)];
  if (port && port.port === uiPort?.port)
    throw new UsageError(`${port.by} and ${uiPort.by} are both ${port.port}: give each its own port.`);
  return { port, uiPort };
}

function choiceOf(name: keyof Ports, flags: PortFlags): Choice | undefined {
  const { variable, flag } = SETTINGS[name];
  const [text, by] = flags[name] === undefined ? [setting(variable), variable] : [flags[name], flag];
  if (text === undefined) return undefined;
  const port = /^\s*\d+\s*$/.test(text) ? Number(text) : 0;
  if (port >= 1 && port <= 65_535) return { port, by };
  throw new UsageError(`${by} is "${text}", which is not a port: give a whole number from 1 to 65535.`);
}

/** A chosen port is used or refused. Any other is the `usual` one if that is free. */
export async function portsToUse(chosen: Chosen, usual: Ports): Promise<Ports> {
  for (const { port, by } of Object.values(chosen).filter(Boolean)) {
    const code = await listenOn(port).then(
      () => undefined,
      (error: NodeJS.ErrnoException) => error.code ?? error.message,
    );
    if (code === undefined) continue;
    const problem = code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${code})`;
    throw new UsageError(`Cannot start the embedded server: port ${port} ${problem}. Set ${by} to another.`);
  }
  const port = chosen.port?.port ?? (await freePort(usual.port, chosen.uiPort?.port));
  return { port, uiPort: chosen.uiPort?.port ?? (await freePort(usual.uiPort, port)) };
}

export function refuseOtherPorts(chosen: Chosen, running: Ports): void {
  for (const name of ['port', 'uiPort'] as const) {
    const choice = chosen[name];
    if (!choice || choice.port === running[name]) continue;
    throw new UsageError(
      `The embedded server is already running on port ${running.port}, with its UI on ${running.uiPort}, and ${choice.by} asks for ${choice.port}. ` +
        `Leave out ${choice.by} to use it as it is, or stop it first with: loopfuse server stop`,
    );
  }
}

export const isFree = (port: number): Promise<boolean> => listenOn(port).then(Boolean, () => false);

async function freePort(preferred: number, taken?: number): Promise<number> {
  let port = (await isFree(preferred)) ? preferred : undefined;
  while (port === undefined || port === taken) port = await listenOn(0);
  return port;
}

/** Opens a port and closes it again. With 0, the system picks one. */
async function listenOn(port: number): Promise<number> {
  const probe = createServer().listen(port, HOST);
  try {
    await once(probe, 'listening');
    return (probe.address() as AddressInfo).port;
  } finally {
    await new Promise((closed) => probe.close(closed));
  }
}
