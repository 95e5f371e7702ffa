// What became of a request to a person. The order of the signals in the journal is the order that a run goes by.
import { receiptKey, sentIn, type Receipt } from '../../core/conversation/messages';
import {
  callMeant,
  decidedAt,
  decidedIn,
  fits,
  isVerdict,
  requestIn,
  type Decided,
  type Verdict,
} from '../../core/people/decisions';
import { callMeantInFormat2 } from '../../core/people/old-decisions';
import type { Memo } from '../../core/run/display';
import type { Milestone } from '../../core/run/protocol';
import type { PendingApproval } from '../../core/run/report';
import { SIGNALS } from '../../core/run/signals';
import { receiptIn, type Journal, type JournalEntry } from '../journal/journal';

export interface Held extends Decided {
  call: string;
  /** A worker has acted on it. */
  confirmed: boolean;
}

export interface Decisions {
  /** The first decision on each call, which is the one that holds. */
  held: Held[];
  /** What the run said of edits and messages. */
  receipts: Receipt[];
  /** The calls that nobody has decided, expired or not. */
  undecided: PendingApproval[];
  /** The run has stopped waiting, so it takes no more. */
  over: boolean;
}

/** The decisions on the latest request, or on the one that had this call. */
export async function readDecisions(journal: Journal, call?: string): Promise<Decisions> {
  const since: JournalEntry[] = [];
  for await (const entry of journal.backwards()) {
    const milestone = entry.kind === 'activity' && entry.name === 'recordMilestone' && (await entry.input());
    if (
      milestone &&
      !milestone.subagents &&
      requestIn(milestone.standing)?.pending.some(({ id }) => call === undefined || id === call)
    )
      return decisionsIn(milestone, since.reverse());
    since.push(entry);
  }
  return { held: [], receipts: [], undecided: [], over: true };
}

/** `entries` are those that follow the milestone of a request, oldest first. */
export async function decisionsIn(
  { standing, messages }: Milestone,
  entries: JournalEntry[],
): Promise<Decisions> {
  const { wanted, pending: asked } = requestIn(standing)!;
  const receipts = (await Promise.all(entries.map(receiptIn))).flatMap((receipt) => receipt ?? []);
  let held: Held[] = [];
  const undecided = () => asked.filter(({ id }) => !held.some(({ call }) => call === id));
  const sofar = (over: boolean) => ({ held, receipts, undecided: undecided(), over });

  for (const entry of entries) {
    if (entry.kind !== 'signal') {
      // Whatever a worker writes, it writes having handled every signal before it. An edit has a receipt of its own.
      const receipt = await receiptIn(entry);
      const isMeant = ({ edit, nonce, call }: Held) => edit && receipt?.of === (nonce ?? call);
      if (receipt?.refused) held = held.filter((each) => !isMeant(each));
      if (entry.kind !== 'end')
        for (const each of held) if (!each.edit || isMeant(each)) each.confirmed = true;
      if (!receipt && !(await leavesWaiting(entry))) return sofar(true);
    } else if (entry.name === SIGNALS.send) {
      const sent = sentIn(await entry.input());
      const isNew =
        'messageId' in sent &&
        !messages?.includes(sent.messageId) &&
        !receipts.some(({ of }) => of === receiptKey(sent));
      const isOpen = undecided().length > 0 || held.some(({ edit, confirmed }) => edit && !confirmed);
      if (isNew && isOpen) return sofar(true);
    } else if (isVerdict(entry.name) && fits(entry.name, wanted)) {
      const input = await entry.input();
      const open = undecided().filter(({ expiresAt }) => (decidedAt(input) ?? 0) < Date.parse(expiresAt));
      const understood = callMeant(input, open, entry.name);
      const meant = 'id' in understood ? understood : await takenAnyway(entry, entry.name, open, entries);
      if (meant) held.push({ ...decidedIn(input, entry.name, meant), call: meant.id, confirmed: false });
    }
  }
  return sofar(false);
}

/** A worker of format 2 passed over keys that it did not know. What it showed next tells whether it took such a decision. */
async function takenAnyway(
  signal: Extract<JournalEntry, { kind: 'signal' }>,
  verdict: Verdict,
  open: PendingApproval[],
  entries: JournalEntry[],
): Promise<PendingApproval | undefined> {
  const next = entries.find((entry) => entry.at > signal.at && entry.kind === 'memo' && entry.fields.status);
  if (next?.kind !== 'memo' || ((await next.fields.ignoredSignal?.()) as Memo['ignoredSignal']))
    return undefined;
  const call = callMeantInFormat2(await signal.input(), open, verdict);
  return open.find(({ id }) => id === call);
}

async function leavesWaiting(entry: JournalEntry): Promise<boolean> {
  if (entry.kind === 'activity') return entry.name === 'runHook' || entry.name === 'inspectCall';
  return entry.kind === 'memo' && (await entry.fields.status?.()) === 'waiting';
}
