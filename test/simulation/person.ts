// Someone who looks after a run: decides its approvals, and resumes it whenever a fault has ended it.
import { KINDS } from './kinds';

export const STUCK_MS = 3 * 3_600_000;

/** A person can always be too late. */
export const unlessRefused = (acting) =>
  acting.catch((error) => {
    if (error.name !== 'UsageError') throw error;
  });

export async function attend(episode, run) {
  const { client, clock } = episode.world;
  const stuck = new AbortController();
  const stopWatching = clock.after(STUCK_MS, () => stuck.abort());
  const decideFirst = ({ pendingApprovals = [] }) =>
    pendingApprovals.slice(0, 1).map((call) => decide(episode, run, call));
  const onWaiting = run.chat ? undefined : decideFirst;

  for (run.resumes ??= 0; run.resumes < 40; run.resumes++) {
    const report = await client.wait(run.id, { onWaiting, signal: stuck.signal }).catch(() => undefined);
    // An outage that has cost its share of the money is meant to fail the run, which must then finish when resumed.
    const isMeant = report?.reason === 'terminated' || report?.fact.code === 'outage-too-costly';
    if (report?.status === 'failed' && !isMeant) run.failure = report.message;
    const options = report && resumeOptions(run, report);
    if (!options) break;
    episode.note(`${run.id} RESUME after ${report.reason ?? report.status}`);
    // Two people may resume at once.
    const tries = await Promise.allSettled(
      [1, 2].slice(episode.pick([0, 1, 1])).map(() => client.resume(run.id, options)),
    );
    const refusal = tries.every(({ status }) => status === 'rejected') && tries[0].reason;
    if (refusal && refusal.name !== 'UsageError') throw refusal;
    if (refusal) {
      run.refusal = refusal.message;
      break;
    }
  }
  stopWatching();
}

function resumeOptions(run, { status, reason }) {
  if (status === 'failed' || status === 'cancelled' || reason === 'interrupted') return {};
  if (reason !== 'budget' || run.toppedUp || !KINDS[run.kind].limits?.usd) return undefined;
  run.toppedUp = true;
  run.limitUsd *= 1.5;
  return { limits: { usd: run.limitUsd } };
}

async function decide(episode, run, { id, tool, input }) {
  const verdict = episode.pick(['approve', 'approve', 'deny']);
  episode.note(`${run.id} ${verdict} ${id}`);
  if (verdict === 'approve') run.approved.add(`${tool} ${input.n}`);
  await unlessRefused(episode.world.client[verdict](run.id, id));
}
