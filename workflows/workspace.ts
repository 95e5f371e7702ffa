// A run's files change only here, with the result of a call. So an attempt that was given up can change nothing.
import type { ToolOutcome } from '../src/core/run/protocol';
import { isInterrupted } from '../src/core/tools/effects';
import type { ToolResult } from '../src/core/tools/results';
import { filesChanged } from '../src/core/workspace/transitions';
import type { Run } from './run';
import type { TurnCall } from './tools/turn-call';

/** Takes what an attempt at a workspace's tool left, and gives its result. */
export function takeFiles(
  run: Run,
  turnCall: TurnCall,
  { result, files, exitCode, restored }: ToolOutcome,
): ToolResult {
  const says = run.book.people.workspace;
  if (restored)
    turnCall.notes.push(says.restored(restored.setup) + (restored.hasFailed ? ` ${says.setupFailed}` : ''));
  // The same answer on other files is news, but not where a command only leaves a log of failing again.
  turnCall.tree = exitCode && files?.tree !== run.state.files?.tree ? undefined : files?.tree;
  run.apply(filesChanged, files);
  if (files || !isInterrupted(result) || result.outcome === 'harmless') return result;
  if (turnCall.tool?.workspace === 'contained') return { ...result, outcome: 'harmless' };
  turnCall.notes.push(says.interrupted);
  return result;
}

export async function takeFilesBack(run: Run, id: string, agent: string): Promise<void> {
  const summary = `read the files of ${agent}`;
  run.apply(filesChanged, await run.runtime.runFree('readFiles', { id }, summary, { evenIfCancelled: true }));
}
