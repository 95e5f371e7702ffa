// What a person can do to an open run. Signals wait in the history, so none of these needs a worker to be up.
import { mistake, UsageError } from '../core/errors';
import { nameIn, type Act } from '../core/people/acts';
import { textProblem } from '../core/run/limits';
import { MAX_MESSAGE_BYTES, SIGNALS, WORKER_SIGNALS } from '../core/run/signals';
import { newest, newestOfAnyKind } from '../history/journal/executions';
import type { Store } from '../history/store';

export function checkMessage(text: string): void {
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  if (problem) throw new UsageError(problem);
}

export function checkBy(by: unknown, subject: string): string | undefined {
  if (by !== undefined && typeof by !== 'string')
    throw new UsageError(`${subject}: by must be text, such as a name.`);
  return nameIn(by);
}

/** For an act that has no room of its own for a name. */
export async function sign(store: Store, workflowId: string, { did, by }: Partial<Act>): Promise<void> {
  if (by) await store.signal(workflowId, WORKER_SIGNALS.act, { did, by });
}

export async function cancelRun(store: Store, id: string, given: { by?: string }): Promise<void> {
  const by = checkBy(given.by, `Cannot cancel "${id}"`);
  const { workflowId, status } = await newestOfAnyKind(store, id);
  if (status !== 'RUNNING') return;
  await sign(store, workflowId, { did: 'cancelled', by });
  await store.cancel(workflowId);
}

export async function steerRun(
  store: Store,
  id: string,
  text: string,
  given: { by?: string },
): Promise<void> {
  checkMessage(text);
  const by = checkBy(given.by, `Cannot steer "${id}"`);
  if (await store.signal((await newest(store, id)).workflowId, SIGNALS.steer, by ? { text, by } : text))
    return;
  throw mistake(`The run "${id}" has ended: to go on with a message,`, {
    code: `use client.resume("${id}", { message }).`,
    cli: `use loopfuse resume ${id} MESSAGE.`,
  });
}
