import { failed, type Ending } from '../../src/core/run/report';
import { attachmentsStored } from '../../src/core/run/transitions/attachments';
import type { Run } from '../run';

/** Stores the data that came in a workflow's own input or signal, so that it is checked and counted like any other. */
export async function storeBytes(run: Run): Promise<Ending | undefined> {
  const messages = run.state.pending;
  const stored = await run.runtime.runFree('storeAttachments', { messages }, 'store the attachments');
  if ('problem' in stored) return failed('validation', stored.problem);
  run.apply(attachmentsStored, stored.messages);
  return undefined;
}
