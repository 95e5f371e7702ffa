// What became of a request to a person. The order of the signals in the journal is the order that a run goes by.
import { receiptKey, type Receipt } from '../../core/conversation/messages';
import { isRecord } from '../../core/json';
import { callMeant, decidedAt, decidedIn, fits, requestIn, type Decided } from '../../core/people/decisions';
import { callMeantInFormat2 } from '../../core/people/old-decisions';
import type { Milestone } from '../../core/run/protocol';
import type { PendingApproval } from '../../core/run/report';
import { among, isActivity, milestoneIn, receiptIn, type JournalEvent } from '../journal/events';
import { findNewest } from '../journal/executions';
import { Journal } from '../journal/journal';
import type { Store } from '../store';

export interface Held extends Decided {
  call: string;
  /** A worker has acted on it. */
  confirmed: boolean;
}

export interface Decisions {
  /** The first decision on each call, which is the one that holds. */
  held: Held[];
  /** The nonces of those that came while no call was open to them. */
  passedOver: unknown[];
  /** What the run said of edits and messages. */
  receipts: Receipt[];
  /** The calls that nobody has decided, expired or not. */
  undecided: PendingApproval[];
  /** The run has stopped waiting, so it takes no more. */
  over: boolean;
}

/** The decisions on the latest request, or on the one that had this call. */
export async function readDecisions(journal: Journal, call?: string): Promise<Decisions> {
  const since: JournalEvent[] = [];
  for await (const event of journal.backwards()) {
    const milestone = await milestoneIn(event);
    if (
      milestone &&
      !milestone.subagents &&
      requestIn(milestone.standing)?.pending.some(({ id }) => call === undefined || id === call)
    )
      return decisionsIn(milestone, since.reverse());
    since.push(event);
  }
  return { held: [], passedOver: [], receipts: [], undecided: [], over: true };
}

/** The same in a run that has not been read, such as a subagent. */
export async function decisionsOf(store: Store, id: string, call?: string): Promise<Decisions | undefined> {
  const found = await findNewest(store, id);
  return found && readDecisions(new Journal(store, found), call);
}

/** For each call of the latest request: the model's id of it. */
export async function callIdsOf(journal: Journal): Promise<Record<string, string>> {
  for await (const event of journal.backwards()) {
    const callIds = (await milestoneIn(event))?.callIds;
    if (callIds) return callIds;
  }
  return {};
}

/** `events` are those that follow the milestone of a request, oldest first. */
export async function decisionsIn(
  { standing, messages }: Milestone,
  events: JournalEvent[],
): Promise<Decisions> {
  const { wanted, pending: asked } = requestIn(standing)!;
  const receipts = await among(events, receiptIn);
  let held: Held[] = [];
  const passedOver: unknown[] = [];
  const undecided = () => asked.filter(({ id }) => !held.some(({ call }) => call === id));
  const sofar = (over: boolean) => ({ held, passedOver, receipts, undecided: undecided(), over });

  for (const event of events) {
    if (isActivity(event) || event.kind === 'receipt' || event.kind === 'shown' || event.kind === 'ended') {
      // Whatever a worker writes, it writes having handled every signal before it. An edit has a receipt of its own.
      const receipt = await receiptIn(event);
      const isMeant = ({ edit, nonce, call }: Held) => edit && receipt?.of === (nonce ?? call);
      if (receipt?.refused) held = held.filter((each) => !isMeant(each));
      if (event.kind !== 'ended')
        for (const each of held) if (!each.edit || isMeant(each)) each.confirmed = true;
      if (!receipt && !(await leavesWaiting(event))) return sofar(true);
    } else if (event.kind === 'stop') {
      return sofar(true);
    } else if (event.kind === 'message') {
      const sent = await event.sent();
      const isNew =
        sent && !messages?.includes(sent.messageId) && !receipts.some(({ of }) => of === receiptKey(sent));
      const isOpen = undecided().length > 0 || held.some(({ edit, confirmed }) => edit && !confirmed);
      if (isNew && isOpen) return sofar(true);
    } else if (event.kind === 'decision' && fits(event.verdict, wanted)) {
      const input = await event.input();
      const open = undecided().filter(({ expiresAt }) => (decidedAt(input) ?? 0) < Date.parse(expiresAt));
      const understood = callMeant(input, open, event.verdict);
      const meant = 'id' in understood ? understood : await takenAnyway(event, open, events);
      if (meant) held.push({ ...decidedIn(input, event.verdict, meant), call: meant.id, confirmed: false });
      else if (isRecord(input)) passedOver.push(input.nonce);
    }
  }
  return sofar(false);
}

/** A worker of format 2 passed over keys that it did not know. What it showed next tells whether it took such a decision. */
async function takenAnyway(
  signal: Extract<JournalEvent, { kind: 'decision' }>,
  open: PendingApproval[],
  events: JournalEvent[],
): Promise<PendingApproval | undefined> {
  const next = events.find((event) => event.at > signal.at && event.kind === 'shown' && event.fields.status);
  if (next?.kind !== 'shown' || (await next.fields.ignoredSignal?.())) return undefined;
  const call = callMeantInFormat2(await signal.input(), open, signal.verdict);
  return open.find(({ id }) => id === call);
}

async function leavesWaiting(event: JournalEvent): Promise<boolean> {
  if (event.kind === 'hook' || event.kind === 'inspection') return true;
  return event.kind === 'shown' && (await event.fields.status?.()) === 'waiting';
}
