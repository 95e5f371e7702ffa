// Runs a command that sees its workspace and the system's programs, and nothing else.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { ToolFailure } from '../../../src/agent/define';
import { messageOf } from '../../../src/core/errors';
import { openProxy, SOCKET_INSIDE, type Proxy } from './proxy';
import { LIMITS, type CommandResult, type Limits, type SandboxSettings } from './settings';
import { FIRST_INPUT, STATUS, supervise } from './supervise';
import { nodeInside, OWN_FILES, plainVariables, viewOf } from './view';

export { COMMAND_MS, LIMITS, WORKSPACE, type CommandResult, type SandboxSettings } from './settings';

export type Command = SandboxSettings & { command: string };

/** The sandbox's first process. Its arguments are the command, and then the bridge to the proxy if there is one. */
const firstProcess = ({ diskBytes, processes }: Limits) => `
{ ulimit -c 0; ulimit -f ${Math.ceil(diskBytes / 1024)}; ulimit -u ${processes * 16}; } 2>/dev/null
[ $# = 1 ] || read -r _ < <(exec -c "\${@:2}")
exec 3>&2 2>/dev/null
"$BASH" -c "$1" bash 2>&3 3>&-
exit`;

/** Root owns the devices that a command is given, and could change the mode of the machine's /dev/null. */
const AS_ROOT = ['unshare', '-Urm', 'sh', '-c', 'mount -n -o remount,bind,ro /dev && exec "$@"', 'sh'];

const notRun = (message: string, errorClass: 'validation' | 'unknown') =>
  new ToolFailure(message, { errorClass, nothingHappened: true });

/** A command that fails or passes a limit is a result. This rejects if it could not be started, or if `signal` aborts. */
export async function runSandboxed(given: Command): Promise<CommandResult> {
  const limits = { ...LIMITS, ...given.limits };
  const { command, env = {}, sandbox = true } = given;
  if (Buffer.byteLength(command) > limits.commandBytes)
    throw notRun(
      `A command may take ${limits.commandBytes / 1024} KB. Write it to a file, and run that.`,
      'validation',
    );
  // It would end one of bubblewrap's arguments, and begin another.
  if ([command, ...Object.entries(env).flat()].some((text) => text.includes('\0')))
    throw notRun('A command or a variable cannot have a NUL character.', 'validation');
  if (!sandbox)
    return inScratch(async (home) => {
      const program = {
        argv: ['/bin/bash', '-c', command, 'bash'],
        env: { ...plainVariables(home), ...env },
      };
      return { ...(await supervise(program, given, limits)), refused: [] };
    });
  if (!given.network?.length) return inBubblewrap(given, limits);
  return inScratch(async (folder) => {
    const socket = join(folder, 'proxy');
    const proxy = await openProxy(given.network!, socket);
    const readOnly = { ...given.readOnly, [SOCKET_INSIDE]: socket };
    return inBubblewrap({ ...given, readOnly, env: { ...proxy.env, ...env } }, limits, proxy).finally(() =>
      proxy.close(),
    );
  });
}

async function inScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'loopfuse-command-'));
  return use(folder).finally(() => rm(folder, { recursive: true, force: true }).catch(() => undefined));
}

async function inBubblewrap(given: Command, limits: Limits, proxy?: Proxy): Promise<CommandResult> {
  const bwrap = await which('bwrap', { nothrow: true });
  if (!bwrap) throw notRun(NOT_INSTALLED, 'unknown');
  const view = viewOf(given, limits, FIRST_INPUT + 1);
  const bridge = proxy ? [nodeInside(), ...proxy.bridge] : [];
  const { began, ...result } = await supervise(
    {
      // Other users can list a process's arguments, so the variables go by a descriptor.
      argv: [
        ...(process.getuid?.() === 0 ? AS_ROOT : []),
        ...[bwrap, '--json-status-fd', `${STATUS}`, '--args', `${FIRST_INPUT}`],
        ...['/bin/bash', '-c', firstProcess(limits), 'bash', given.command, ...bridge],
      ],
      env: { PATH: '/usr/bin:/bin' },
      inputs: [`${view.join('\0')}\0`, ...Object.values(OWN_FILES)],
    },
    given,
    limits,
  );
  if (!began) throw notRun(`The sandbox did not start (${result.output.trim()}).`, 'unknown');
  return { ...result, refused: [...(proxy?.refused ?? [])] };
}

const NOT_INSTALLED =
  'The sandbox needs bubblewrap, which is not on the PATH. Install it, as with "apt-get install bubblewrap" or "dnf install bubblewrap".';

let works = false;

/** Why this machine cannot sandbox and what to do about it, or undefined if it can. The caller names its own way round. */
export async function sandboxProblem(): Promise<string | undefined> {
  if (works) return undefined;
  if (process.platform !== 'linux')
    return 'The sandbox needs Linux with bubblewrap. Use a Linux container, a virtual machine or WSL 2.';
  if (!(await which('bwrap', { nothrow: true }))) return NOT_INSTALLED;
  try {
    await inScratch((root) => runSandboxed({ root, command: 'true' }));
    works = true;
    return undefined;
  } catch (error) {
    return (
      `${messageOf(error)} It needs bubblewrap 0.8 or later, and user namespaces. On Ubuntu, give bwrap an AppArmor profile ` +
      'that allows "userns". In Docker, pass --security-opt for each of seccomp=unconfined, apparmor=unconfined and systempaths=unconfined.'
    );
  }
}
