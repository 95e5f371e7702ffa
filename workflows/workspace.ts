// A run's files change only here, with the result of a call. So an attempt that was given up can change nothing.
import type { ToolOutcome } from '../src/core/run/protocol';
import { isInterrupted } from '../src/core/tools/effects';
import type { ToolResult } from '../src/core/tools/results';
import { filesChanged } from '../src/core/workspace/transitions';
import type { Run } from './run';
import type { TurnCall } from './tools/turn-call';

/** Takes what an attempt at a workspace's tool left, and gives its result. */
export function takeFiles(run: Run, turnCall: TurnCall, { result, files, restored }: ToolOutcome): ToolResult {
  const says = run.book.people.workspace;
  if (restored) turnCall.notes.push(says.restored(restored.setup) + (restored.hasFailed ? ` ${says.setupFailed}` : ''));
  run.apply(filesChanged, files);
  turnCall.tree = files?.tree;
  if (files || !isInterrupted(result) || result.outcome === 'harmless') return result;
  if (turnCall.tool?.workspace === 'contained') return { ...result, outcome: 'harmless' };
  turnCall.notes.push(says.interrupted);
  return result;
}

export async function takeFilesBack(run: Run, id: string, agent: string): Promise<void> {
  const summary = `read the files of ${agent}`;
  run.apply(filesChanged, await run.runtime.runFree('readFiles', { id }, summary, { evenIfCancelled: true }));
}
