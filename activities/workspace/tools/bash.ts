import { z } from 'zod';
import { COMMAND_MS, runSandboxed, type CommandResult } from '../sandbox';
import { LIMITS, MB } from '../sandbox/settings';
import { workspaceTool } from './tool';

/** Whoever runs the tool must allow it this long. */
export const LONGEST_COMMAND_MS = 30 * 60_000;

export const bash = workspaceTool({
  description:
    "Runs a bash command in the workspace's root, and gives its output. Each command starts afresh: only the " +
    "workspace's files last, and not the current folder, variables, /tmp or background processes. So start a server " +
    'and use it in one command. It has no terminal, and reaches only the hosts that were allowed. To read, search or ' +
    'edit files, prefer the other tools.',
  input: z.object({
    command: z.string().min(1),
    timeout_seconds: z
      .number()
      .positive()
      .optional()
      .describe(`The default is ${COMMAND_MS / 1000}, and the most is ${LONGEST_COMMAND_MS / 1000}.`),
  }),
  changes: true,
  async run({ command, timeout_seconds = COMMAND_MS / 1000 }, folder) {
    const timeoutMs = Math.min(timeout_seconds * 1000, folder.timeoutMs ?? LONGEST_COMMAND_MS);
    const hidden = await folder.listSecrets?.();
    const result = await runSandboxed({ ...folder, hidden, command, timeoutMs });
    folder.onExit?.(result.exitCode);
    return commandText(result, timeoutMs);
  },
});

/** The notes come last, where a result that is cut keeps them. */
export function commandText(
  { output, exitCode, exceeded, refused }: CommandResult,
  timeoutMs = COMMAND_MS,
): string {
  const reasons = {
    time: `ran for ${timeoutMs / 1000} s, which is its time limit`,
    output: `printed more than ${LIMITS.outputBytes / MB} MB`,
    processes: `had more than ${LIMITS.processes} processes`,
    memory: `used more than ${LIMITS.memoryBytes / MB / 1024} GB of memory`,
    disk: 'wrote too much to the disk',
  };
  return [
    output.replace(/\n$/, ''),
    refused.length > 0 && `[The workspace may not reach ${refused.join(', ')}.]`,
    exceeded ? `[Stopped: the command ${reasons[exceeded]}.]` : exitCode !== 0 && `[Exit code ${exitCode}]`,
  ]
    .filter(Boolean)
    .join('\n');
}
