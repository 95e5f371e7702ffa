// What each stream of the handler carries.
import { isOpen } from '../core/run/report';
import { findReply } from '../history/conversation/replies';
import { lookEveryMs } from '../history/follow/beats';
import { restWatch, stretches } from '../history/follow/follow';
import { among, receiptIn } from '../history/journal/events';
import type { Place } from '../history/journal/tail';
import { readRun } from '../history/run/runs';
import type { Store } from '../history/store';
import type { Chunk, UiMessage } from './chunks';
import { refusalFor } from './refusal';
import { Replies } from './replies';
import { Reply } from './reply';
import { Waiting } from './waiting';
import { WORDS } from './words';

export interface Reading {
  store: Store;
  id: string;
  from?: Place;
  signal: AbortSignal;
  mayApprove?: boolean;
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
  for await (const stretch of stretches(store, id, from, { follow: true, signal, mostMs: lookEveryMs })) {
    lastRead = stretch.journal.execution.runId;
    await replies.read(stretch);
    const begun = replies.begun.splice(0);
    mine ??= begun.find(({ to }) => to.includes(messageId))?.reply;
    const receipts = mine || !nonce ? [] : await among(stretch.events, receiptIn);
    const receipt = receipts.find(({ of }) => of === nonce);
    if (receipt?.refused)
      return yield [{ type: 'error', errorText: refusalFor(receipt.refused)?.message ?? WORDS.notTaken }];
    const earlier = receipt && (await findReply(store, stretch.journal.execution, { to: messageId }));
    if (earlier) return yield* replyTo({ ...reading, from: earlier.place }, messageId, {});
    repeated ||= Boolean(receipt);

    const report = mine?.over ? undefined : await atRest(stretch);
    if (report && mine) replies.settle(report);
    // It was not waiting its turn, so retention has deleted its reply.
    else if (report && repeated && !isOpen(report)) break;
    if (mine) yield mine.take();
    if (mine?.over) return;
    yield await waiting.news(stretch.description);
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
  for await (const stretch of stretches(store, id, from, { follow: true, signal, mostMs: lookEveryMs })) {
    await replies.read(stretch);
    if (!stretch.description) continue;
    const report = await atRest(stretch);
    // The run is open for a message that it has not come to, so this reply is an old one.
    if (!keepAll && report && isOpen(report) && replies.begun[0]?.reply.over) replies.begun.shift();
    keepAll = true;
    const isLast = report && replies.settle(report);
    const chunks = take();
    yield chunks;
    if (isLast || chunks.some(({ type }) => type === 'error')) return;
    yield await waiting.news(stretch.description);
  }
  replies.settle((await readRun(store, id, { text: false })).report);
  yield take();
}
