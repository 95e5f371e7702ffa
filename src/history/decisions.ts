// What became of a request for approval. The order of the signals in the journal is the order that a run goes by.
import { isRecord } from '../core/json';
import type { PendingApproval } from '../core/run/report';
import { callMeant, decidedAt, isVerdict, type Verdict } from '../core/run/signals';
import type { Journal, JournalEntry } from './journal';

export interface Held {
  call: string;
  verdict: Verdict;
  /** Tells the client that sent it from any other. */
  nonce: unknown;
  /** A worker has acted on it. */
  confirmed: boolean;
}

export interface Decisions {
  /** The first decision on each call, which is the one that holds. */
  held: Held[];
  /** The run has stopped waiting, so it takes no more. */
  over: boolean;
}

/** The decisions on the latest request for approval, or on the one that had this call. */
export async function readDecisions(journal: Journal, call?: string): Promise<Decisions> {
  const since: JournalEntry[] = [];
  for await (const entry of journal.backwards()) {
    const standing =
      entry.kind === 'activity' && entry.name === 'recordMilestone' && (await entry.input()).standing;
    const asked = (standing && 'pendingApprovals' in standing && standing.pendingApprovals) || [];
    if (asked.some(({ id }) => call === undefined || id === call)) return decisionsIn(since.reverse(), asked);
    since.push(entry);
  }
  return { held: [], over: true };
}

async function decisionsIn(entries: JournalEntry[], asked: PendingApproval[]): Promise<Decisions> {
  const held: Held[] = [];
  for (const entry of entries) {
    if (entry.kind !== 'signal') {
      // Whatever a worker writes, it writes having handled every signal before it.
      if (entry.kind !== 'end') for (const decision of held) decision.confirmed = true;
      const stillWaits = entry.kind === 'memo' && (await entry.fields.status?.()) === 'waiting';
      if (!stillWaits) return { held, over: true };
    } else if (isVerdict(entry.name)) {
      const input = await entry.input();
      const open = asked.filter(
        ({ id, expiresAt }) =>
          (decidedAt(input) ?? 0) < Date.parse(expiresAt) && !held.some(({ call }) => call === id),
      );
      const call = callMeant(input, open, entry.name);
      const nonce = isRecord(input) ? input.nonce : undefined;
      if (call) held.push({ call, verdict: entry.name, nonce, confirmed: false });
    }
  }
  return { held, over: false };
}
