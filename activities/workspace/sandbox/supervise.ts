// Runs a program within its limits, and returns only when none of its processes is left.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Duplex } from 'node:stream';
import { Output } from './output';
import { COMMAND_MS, type CommandResult, type Exceeded, type Limits, type SandboxSettings } from './settings';
import { watch } from './watch';

/** The descriptor on which bubblewrap reports, and the first of those that carry `inputs`. */
export const STATUS = 4;
export const FIRST_INPUT = 5;

/**
 * Descriptors that the worker itself inherited would be passed on, so those above the first argument are closed.
 * Descriptor 3 closes when the worker dies, however it dies, and the whole group is then killed. Output goes through
 * `cat`, because Node's pipes are sockets, with which a program cannot open /dev/stdout. When the machine runs out
 * of memory, the kernel is to pick the command and not the worker.
 */
const SUPERVISOR = `
for fd in /dev/fd/*; do fd=\${fd##*/}; [ "$fd" -gt "$1" ] && eval "exec $fd>&-"; done
shift
{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
trap '' TERM
exec 3<&- > >(command -p cat) 2>&1
trap - TERM
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
exec "$@"`;

/** Without a sandbox, a process that has left its group may hold the output open for ever. */
const DRAIN_MS = 2000;

export interface Program {
  argv: string[];
  env: Record<string, string>;
  /** What bubblewrap reads from descriptors. Absent for any other program. */
  inputs?: string[];
}

function kill(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended.
  }
}

/** `began` is false if bubblewrap could not set the sandbox up. */
export async function supervise(
  { argv, env, inputs }: Program,
  { root, timeoutMs = COMMAND_MS, signal }: SandboxSettings,
  limits: Limits,
): Promise<Omit<CommandResult, 'refused'> & { began: boolean }> {
  signal?.throwIfAborted();
  const pipes = Array<'pipe'>(inputs ? 2 + inputs.length : 1).fill('pipe');
  const child = spawn('/bin/bash', ['-c', SUPERVISOR, 'bash', `${2 + pipes.length}`, ...argv], {
    cwd: root,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore', ...pipes],
  });
  await once(child, 'spawn');
  const group = -child.pid!;
  const streams = child.stdio as unknown as (Duplex | null)[];
  for (const stream of streams) stream?.on('error', () => undefined);
  inputs?.forEach((text, at) => streams[FIRST_INPUT + at]!.end(text));

  let status = '';
  streams[STATUS]?.on('data', (chunk: Buffer) => (status += chunk.toString()));
  const pid = () => Number(/"child-pid": (\d+)/.exec(status)?.[1]) || undefined;

  const ended = new AbortController();
  let exceeded: Exceeded | undefined;
  function stop(limit?: Exceeded) {
    exceeded ??= limit;
    if (ended.signal.aborted) return;
    // Bubblewrap is left alive where it can be, since it exits only after the last process.
    kill(inputs ? (pid() ?? group) : child.pid!, 'SIGKILL');
  }
  const output = new Output(limits.keptBytes);
  child.stdout!.on('data', (chunk: Buffer) => {
    output.add(chunk);
    if (output.bytes > limits.outputBytes) stop('output');
  });
  const drained = new Promise((resolve) => child.stdout!.once('close', resolve));
  const timer = setTimeout(stop, timeoutMs, 'time');
  signal?.addEventListener('abort', () => stop(), { signal: ended.signal });
  if (signal?.aborted) stop();
  watch({ root, limits, pid, stop, ended: ended.signal });

  const [code, killedBy] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  ended.abort();
  clearTimeout(timer);
  kill(group, 'SIGTERM');
  const giveUp = inputs && code !== null ? undefined : setTimeout(() => child.stdout!.destroy(), DRAIN_MS);
  await drained;
  clearTimeout(giveUp);
  kill(group, 'SIGKILL');
  if (streams[STATUS]?.closed === false) await once(streams[STATUS], 'close');
  for (const stream of streams) stream?.destroy();

  signal?.throwIfAborted();
  return {
    output: output.text(),
    isCut: output.isCut,
    exitCode: code ?? 128 + constants.signals[killedBy],
    exceeded,
    began: !inputs || exceeded !== undefined || code === null || status.includes('"exit-code"'),
  };
}
