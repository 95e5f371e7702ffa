// What each stream of the handler carries.
import type { Clock } from '../clock';
import type { Memo } from '../core/run/display';
import { isOpen } from '../core/run/report';
import { findReply } from '../history/conversation/replies';
import { looks, restWatch } from '../history/follow/follow';
import { lookEveryMs } from '../history/follow/live';
import { among, receiptIn } from '../history/journal/events';
import type { Place } from '../history/journal/journal';
import { readRun } from '../history/run/runs';
import type { Described, Store } from '../history/store';
import type { Chunk, UiMessage } from './chunks';
import { Replies } from './replies';
import { Reply } from './reply';
import { refusalFor, WAITS, WORDS } from './words';

export interface Reading {
  store: Store;
  id: string;
  from?: Place;
  signal: AbortSignal;
  mayApprove?: boolean;
  reasoning?: boolean;
}

/** The reply to one message, until it ends or waits for a person. `nonce` is that of a sending just made. */
export async function* replyTo(
  reading: Reading,
  messageId: string,
  { had, nonce }: { had?: UiMessage; nonce?: string },
): AsyncGenerator<Chunk[], void, void> {
  const { store, id, from, signal } = reading;
  const replies = new Replies(reading, (to) => (to === messageId ? had : undefined));
  const atRest = restWatch(store, id, from);
  const waiting = new Waiting(store.clock);
  let mine: Reply | undefined;
  let repeated = false;
  let lastRead: string | undefined;
  for await (const look of looks(store, id, from, { follow: true, signal, mostMs: lookEveryMs })) {
    lastRead = look.journal.execution.runId;
    await replies.read(look);
    const begun = replies.begun.splice(0);
    mine ??= begun.find(({ to }) => to.includes(messageId))?.reply;
    const receipts = mine || !nonce ? [] : await among(look.events, receiptIn);
    const receipt = receipts.find(({ of }) => of === nonce);
    if (receipt?.refused)
      return yield [{ type: 'error', errorText: refusalFor(receipt.fact?.code)?.message ?? WORDS.notTaken }];
    const earlier = receipt && (await findReply(store, look.journal.execution, { to: messageId }));
    if (earlier) return yield* replyTo({ ...reading, from: earlier.place }, messageId, {});
    repeated ||= Boolean(receipt);

    const report = mine?.over ? undefined : await atRest(look);
    if (report && mine) replies.settle(report);
    // It was not waiting its turn, so retention has deleted its reply.
    else if (report && repeated && !isOpen(report)) break;
    if (mine) yield mine.take();
    if (mine?.over) return;
    yield await waiting.news(look.description);
  }

  const { report, journal } = await readRun(store, id, { text: false });
  // The message was accepted, and an execution that has only just begun may have it.
  if (!mine && isOpen(report) && journal.execution.runId !== lastRead)
    return yield* replyTo(reading, messageId, { had, nonce });
  if (!mine && (isOpen(report) || report.status === 'answered'))
    return yield [{ type: 'error', errorText: repeated ? WORDS.replyGone : WORDS.notReached }];
  mine ??= new Reply(messageId);
  mine.end(isOpen(report) ? undefined : report, report.spend);
  yield mine.take();
}

/** The reply under way from its start, and those that follow it without a pause. */
export async function* resumed(
  reading: Reading,
  { evenIfEnded }: { evenIfEnded: boolean },
): AsyncGenerator<Chunk[], void> {
  const { store, id, from, signal } = reading;
  const replies = new Replies(reading);
  const atRest = restWatch(store, id, from);
  const waiting = new Waiting(store.clock);
  let keepAll = evenIfEnded;
  function take() {
    const chunks = replies.begun.flatMap(({ reply }) => reply.take());
    replies.begun.splice(0, replies.begun.length - 1);
    return chunks;
  }
  for await (const look of looks(store, id, from, { follow: true, signal, mostMs: lookEveryMs })) {
    await replies.read(look);
    if (!look.description) continue;
    const report = await atRest(look);
    // The run is open for a message that it has not come to, so this reply is an old one.
    if (!keepAll && report && isOpen(report) && replies.begun[0]?.reply.over) replies.begun.shift();
    keepAll = true;
    const isLast = report && replies.settle(report);
    const chunks = take();
    yield chunks;
    if (isLast || chunks.some(({ type }) => type === 'error')) return;
    yield await waiting.news(look.description);
  }
  replies.settle((await readRun(store, id, { text: false })).report);
  yield take();
}

// Tells a page what holds a reply up, so that it is never left with a spinner and no word.

/** Asking whether a queue has a worker is a request of its own. */
const LOOK_FOR_WORKER_MS = 2000;

type Cause = keyof typeof WAITS;

export class Waiting {
  private told?: Cause;
  private worker = { lookedAt: -Infinity, isMissing: false };

  constructor(private readonly clock: Clock) {}

  /** A chunk, if what the run waits for has changed. */
  async news(description: Described | undefined): Promise<Chunk[]> {
    if (!description) return [];
    const cause = description.status === 'RUNNING' ? await this.causeOf(description) : undefined;
    if (cause === this.told) return [];
    this.told = cause;
    return [
      { type: 'data-waiting', data: cause ? { for: cause, message: WAITS[cause] } : null, transient: true },
    ];
  }

  private async causeOf(description: Described): Promise<Cause | undefined> {
    const { agent, status, retryingModel, pendingApprovals, pendingCalls } = description.memo as Memo;
    if (this.worker.isMissing || this.clock.now() - this.worker.lookedAt >= LOOK_FOR_WORKER_MS)
      this.worker = {
        lookedAt: this.clock.now(),
        isMissing: Boolean(await description.missingWorker(String(agent))),
      };
    if (this.worker.isMissing) return 'worker';
    if (retryingModel) return 'provider';
    if (status !== 'waiting' || pendingCalls) return undefined;
    return pendingApprovals ? 'approval' : 'budget';
  }
}
