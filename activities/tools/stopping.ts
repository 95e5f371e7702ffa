import { latestRulebook } from '../../src/core/rulebook';
import type { Timed, ToolAttempt, ToolOutcome } from '../../src/core/run/protocol';
import { notReached } from '../../src/core/tools/results';
import { cancelledByStop, type Host } from '../host';

/**
 * After a stop no call starts, and one that only reads, or whose changes can be dropped, is given up. Any other finishes,
 * or its effect would be in doubt.
 */
export function unlessStopped(
  { deed, workspace }: ToolAttempt,
  host: Host,
  run: (host: Host) => Promise<Timed<ToolOutcome>>,
): Promise<Timed<ToolOutcome>> {
  if (host.stopped.aborted)
    return Promise.resolve({ result: notReached(latestRulebook().says), elapsedMs: 0 });
  return run(deed.effect === 'read' || workspace === 'contained' ? cancelledByStop(host) : host);
}
