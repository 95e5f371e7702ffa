// What a person can do to an open run. Signals wait in the history, so none of these needs a worker to be up.
import { mistake, UsageError } from '../core/errors';
import { textProblem } from '../core/run/limits';
import { MAX_MESSAGE_BYTES, SIGNALS } from '../core/run/signals';
import { newest, newestOfAnyKind } from '../history/journal/executions';
import type { Store } from '../history/store';

export function checkMessage(text: string): void {
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  if (problem) throw new UsageError(problem);
}

export async function cancelRun(store: Store, id: string): Promise<void> {
  const { workflowId, status } = await newestOfAnyKind(store, id);
  if (status === 'RUNNING') await store.cancel(workflowId);
}

export async function steerRun(store: Store, id: string, text: string): Promise<void> {
  checkMessage(text);
  if (await store.signal((await newest(store, id)).workflowId, SIGNALS.steer, text)) return;
  throw mistake(`The run "${id}" has ended: to go on with a message,`, {
    code: `use client.resume("${id}", { message }).`,
    cli: `use loopfuse resume ${id} MESSAGE.`,
  });
}
