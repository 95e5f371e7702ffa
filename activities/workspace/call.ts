// One attempt at a workspace's tool: the folder is brought to the run's files, and what the tool changed goes back with
// its result. An attempt that is cut short gives no files, and so leaves nothing.
import type { Callable } from '../../src/agent/compile-tool';
import { isToolFailure } from '../../src/agent/define';
import { messageOf, UsageError } from '../../src/core/errors';
import type { Timed, ToolAttempt, ToolOutcome } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import { errorResult, type ToolResult } from '../../src/core/tools/results';
import type { Host } from '../host';
import type { Setup } from '../setups';
import type { InFolder } from './offer';
import { locate } from './tools/paths';
import { NotKept } from './walk';
import { sandboxOf, type Workspaces } from './workspaces';

/** Makes a workspace's tool work in the run's folder. */
export type Bind = (tool: Callable) => Callable;

export async function callInWorkspace(
  workspaces: Workspaces,
  { workspace: settings, redact }: Setup,
  { checkpoint: { files }, workspace: reach, call, deed }: ToolAttempt,
  host: Host,
  attempt: (bind?: Bind) => Promise<Timed<ToolOutcome>>,
): Promise<Timed<ToolOutcome>> {
  if (!settings || !files) return attempt();
  const isCommand = call.name === 'bash';
  const said = (error: unknown) => cut(redact(messageOf(error)), 2000);
  // A deploy may have allowed hosts since the run was told that this call can simply be made again.
  const network = reach === 'contained' ? [] : settings.network;

  const visited = workspaces.visit(
    host,
    { files, settings },
    isCommand ? 'if-behind' : 'if-new',
    async (visit) => {
      let exitCode: number | undefined;
      const onExit = (code: number) => (exitCode = code);
      const folder = { ...sandboxOf(settings, visit.folder.root), network, onExit };
      let ran: { work: Promise<unknown>; signal: AbortSignal; input: unknown } | undefined;
      const outcome = await attempt((tool) => ({
        ...tool,
        run(input, context, made) {
          const inFolder: InFolder = { ...context, folder };
          ran = { work: Promise.resolve(tool.run(input, inFolder, made)), signal: context.signal, input };
          return ran.work;
        },
      }));
      const setup = visit.restored?.setup && redact(visit.restored.setup);
      const given = { ...outcome, restored: visit.restored && { ...visit.restored, setup } };
      if (!ran || deed.effect === 'read') return given;

      // This also waits for the processes of an interrupted command to end.
      const failure = await ran.work.then(
        () => undefined,
        (error: unknown) => ({ didNothing: isToolFailure(error) && error.nothingHappened }),
      );
      if (failure?.didNothing) return given;
      if (failure || ran.signal.aborted) return (visit.discard(), given);
      try {
        const { file_path } = ran.input as { file_path?: string };
        const written = file_path === undefined ? undefined : (await locate(file_path, folder)).path;
        return { ...given, exitCode, files: await visit.commit({ isCommand, written }) };
      } catch (error) {
        visit.discard();
        return { ...given, result: notKept(outcome.result, said(error), error instanceof NotKept) };
      }
    },
  );

  return visited.catch((error: unknown) => {
    const errorClass = error instanceof UsageError ? 'unknown' : 'worker_lost';
    const message = `The workspace could not be restored: ${said(error)}`;
    return { result: errorResult({ errorClass, message }, 'harmless'), elapsedMs: 0 };
  });
}

/** Where the cause is not the call's own doing, it is as if the worker had been lost. */
const notKept = ({ text }: ToolResult, why: string, isOwnDoing: boolean) =>
  errorResult({
    errorClass: isOwnDoing ? 'validation' : 'worker_lost',
    message: `The call ran, but all its changes to files were undone: ${why}.\n${cut(text, 2000)}`.trim(),
  });
