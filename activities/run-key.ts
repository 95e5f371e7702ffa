// The name under which a worker keeps anything for a run. The run's id will not do: another namespace or cluster may
// have the same one, and it can be used again once retention has deleted the run. An execution's id is never repeated.
import { LRUCache } from 'lru-cache';
import { runOf } from '../src/core/ids';
import type { Execution } from '../src/core/run/input';
import { currentRun, type Host } from './host';

/** For an execution that took its run over from another: the key that the run had there. */
const inherited = new LRUCache<string, string>({ max: 50_000 });

const ownKey = (site: string, { workflowId, runId }: Execution) => JSON.stringify([site, workflowId, runId]);

function keyOf(site: string, execution: Execution): string {
  const own = ownKey(site, execution);
  return inherited.get(own) ?? own;
}

export const runKey = ({ site, here }: Host): string => keyOf(site, here);

/** After a rollover or a resume, a run keeps its shell and its sessions. A fork is another run, and gets none. */
export function continueFrom(host: Host, source: Execution): void {
  const { site, here } = host;
  if (runOf(source.workflowId) === currentRun(host)) inherited.set(ownKey(site, here), keyOf(site, source));
}
