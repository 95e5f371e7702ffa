import { continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { ContextRef } from '../src/core/context';
import type { Carried } from '../src/core/protocol';
import { RUNNING } from '../src/core/report';
import { carriedState } from '../src/core/state';
import { chore } from './activities';
import type { Run } from './run';

const ROLLOVER_BYTES = 8 * 1024 * 1024;

/**
 * Tells when the history has grown enough to start a new one. Temporal's own suggestion would not do: it
 * counts the copied context, so a large one would roll over at every turn.
 */
export function rolloverWatch({ state }: Run): () => boolean {
  const { historyLength, historySize } = workflowInfo();
  return () =>
    workflowInfo().historyLength - historyLength >= state.rules.context.rolloverEvents ||
    workflowInfo().historySize - historySize >= Math.max(ROLLOVER_BYTES, historySize);
}

export async function rollOver(run: Run): Promise<void> {
  await run.record(RUNNING);
  // A cancel request does not carry over to the next execution.
  if (run.interruption) return;
  const { workflowId, originalExecutionRunId: runId } = workflowInfo();
  const input: Carried = {
    agent: run.state.agent,
    state: carriedState(run.state),
    from: { workflowId, runId },
  };
  await continueAsNew(input);
}

/** Copies a context into this history, so that the run depends on none that retention may delete. */
export async function adoptContext({ state }: Run): Promise<void> {
  const runId = workflowInfo().originalExecutionRunId;
  let onto: ContextRef | undefined;
  for (let offset = 0, pages = 1; state.context.runId !== runId; pages++) {
    const page = await chore(
      'copyContext',
      { runId, source: state.context, offset, onto },
      `copy the context, page ${pages}`,
    );
    offset += page.messages.length;
    onto = page.context;
    // Until the copy is whole, its source counts.
    if (page.last) state.context = page.context;
  }
}
