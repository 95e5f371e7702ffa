import type { Carried } from '../src/core/run/input';
import { RUNNING } from '../src/core/run/report';
import { carriedState } from '../src/core/run/state';
import { archive, isKept } from './conversation/archive';
import type { Run } from './run';

export interface Rollover {
  next: Carried;
}

export async function rollOver(run: Run): Promise<Rollover | undefined> {
  if (run.notices.areOpen) await run.notices.delivered();
  await run.record(RUNNING);
  if (run.interruption && !run.state.conversation?.between) return undefined;
  if (!run.runtime.cancelled && isKept(run)) await archive(run, { rollsOver: true });
  // A cancel request does not carry over to the next execution.
  if (run.runtime.cancelled) return undefined;
  const { workflowId, id: runId } = run.runtime.execution;
  return { next: { agent: run.state.agent, state: carriedState(run.state), from: { workflowId, runId } } };
}
