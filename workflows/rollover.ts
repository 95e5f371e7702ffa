import type { Carried } from '../src/core/run/input';
import { RUNNING } from '../src/core/run/report';
import { carriedState } from '../src/core/run/state';
import type { Run } from './run';
import type { Runtime } from './runtime/runtime';

const ROLLOVER_BYTES = 8 * 1024 * 1024;

export interface Rollover {
  next: Carried;
}

/**
 * Tells when the history has grown enough to start a new one. Temporal's own suggestion would not do: it
 * counts the copied context, so a large one would roll over at every turn.
 */
export function rolloverWatch(runtime: Runtime, afterEvents: number): () => boolean {
  const first = runtime.historySize();
  return () => {
    const { events, bytes } = runtime.historySize();
    return (
      events - first.events >= afterEvents || bytes - first.bytes >= Math.max(ROLLOVER_BYTES, first.bytes)
    );
  };
}

export async function rollOver(run: Run): Promise<Rollover | undefined> {
  await run.record(RUNNING);
  // A cancel request does not carry over to the next execution.
  if (run.interruption) return undefined;
  const { workflowId, id: runId } = run.runtime.execution;
  return { next: { agent: run.state.agent, state: carriedState(run.state), from: { workflowId, runId } } };
}
