import { isOpen, type Step } from '../../core/run/report';
import { stepsIn } from '../journal/events';
import type { Journal } from '../journal/journal';
import type { Store } from '../store';
import { readRun } from './runs';

/** For a run that ended without writing a last step of its own, such as by termination. */
export async function closingStep(store: Store, id: string): Promise<Step | undefined> {
  const { report, journal, description, state, closedItself } = await readRun(store, id, { text: false });
  if (isOpen(report) || description.status === 'RUNNING') return undefined;
  const last = (await latestSteps(journal, 0)).at(-1);
  // In a conversation, that step may be the end of an earlier reply.
  if (last?.decision === 'stop' && (closedItself || !state?.message)) return undefined;
  const time = new Date(store.clock.now()).toISOString();
  return {
    ...(last ?? { last_tool: null, last_result_hash: null, time }),
    kind: 'run',
    loop_iteration: report.turns,
    tool_calls_count: report.toolCalls,
    error_class: null,
    decision: 'stop',
    fact: report.fact,
    message: report.message,
    spend: report.spend,
  };
}

/** The newest steps of one execution, oldest first, back to `count` model calls. */
export async function latestSteps(journal: Journal, count: number): Promise<Step[]> {
  const steps: Step[] = [];
  for await (const event of journal.backwards()) {
    steps.unshift(...(await stepsIn(event)));
    if (steps.filter(({ kind }) => kind === 'model').length > count) break;
  }
  return steps;
}
