import { isToolFailure } from '../src/agent/define';
import type { Redact } from '../src/agent/secrets';
import { stackless, UsageError } from '../src/core/errors';
import { resumesOf, runOf, workflowIdOf } from '../src/core/ids';
import type { Refused } from '../src/core/run/protocol';
import { failed, invalid } from '../src/core/run/report';
import { alreadyBegun } from '../src/history/journal/executions';
import { currentRun, type Host } from './host';
import { fromThrown } from './tools/results';

/** Marks what an agent's `forRun` threw, which is the user's error and not the runner's. */
export class SetupFailed extends Error {}

/** Turns the reason why a run or a message cannot begin into its ending. It throws what is worth trying again. */
export function refusalFor(error: unknown, redact: Redact, now: number): Refused {
  if (error instanceof UsageError) return { ending: invalid(redact(error.message)) };
  if (isToolFailure(error))
    return { ending: failed(error.errorClass ?? 'unknown', { code: 'setup-failed', text: error.message }) };
  if (!(error instanceof SetupFailed)) throw error;
  const { errorClass, text } = fromThrown(error.cause, { textBytes: 2000, redact }, now);
  const message = `${error.message}: ${text}`;
  if (errorClass === 'transient' || errorClass === 'rate_limit') throw stackless(new Error(message));
  return { ending: failed(errorClass, { code: 'setup-failed', text: message }) };
}

/**
 * Temporal lets a caller, or its UI, start a workflow under the id of one that has ended. That would bill the
 * run again and forget its `once` calls. Where the index cannot be read the run goes ahead, as it is likely new.
 */
export async function refuseUsedId(host: Host, isChecked = false): Promise<Refused | undefined> {
  // The copy of an execution that no worker ever had says that it is checked too, and a resume may have taken that up.
  const { workflowId } = host.here;
  if (isChecked && !(await host.store.describe(workflowIdOf(runOf(workflowId), resumesOf(workflowId) + 1))))
    return undefined;
  const duplicates = await alreadyBegun(host.store, host.here).catch(() => undefined);
  return (
    duplicates && { ending: failed('validation', { code: 'used-id', id: currentRun(host) }), duplicates }
  );
}
