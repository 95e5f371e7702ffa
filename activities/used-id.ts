import type { Refused } from '../src/core/run/protocol';
import { failed } from '../src/core/run/report';
import { alreadyBegun } from '../src/history/executions';
import { currentRun, type Host } from './host';

/**
 * Temporal lets a caller, or its UI, start a workflow under the id of one that has ended. That would bill the
 * run again and forget its `once` calls. Where the index cannot be read the run goes ahead, as it is likely new.
 */
export async function refuseUsedId(host: Host): Promise<Refused | undefined> {
  const duplicates = await alreadyBegun(host.store, host.here).catch(() => undefined);
  const message = `The id "${currentRun(host)}" belongs to an earlier run, so nothing was started or billed. Resume that run, or choose another id.`;
  return duplicates && { ending: failed('validation', message), duplicates };
}
