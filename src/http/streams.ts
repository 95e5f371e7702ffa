// What each stream of the handler carries.
import { isOpen } from '../core/run/report';
import { lookEveryMs } from '../history/beats';
import { restWatch, stretches } from '../history/follow';
import { readRun } from '../history/runs';
import type { Store } from '../history/store';
import type { Place } from '../history/tail';
import type { Chunk, UiMessage } from './chunks';
import { sentIn } from './messages';
import { findReply, Replies } from './replies';
import { Reply } from './reply';
import { WORDS } from './words';

export interface Reading {
  store: Store;
  id: string;
  from?: Place;
  signal: AbortSignal;
  mayApprove?: boolean;
}

/** The reply to one message, until it ends or waits for a person. */
export async function* replyTo(
  reading: Reading,
  messageId: string,
  { had, justSent }: { had?: UiMessage; justSent?: boolean },
): AsyncGenerator<Chunk[]> {
  const { store, id, from, signal } = reading;
  const replies = new Replies(reading, (to) => (to === messageId ? had : undefined));
  const atRest = restWatch(store, id, from);
  let mine: Reply | undefined;
  // Temporal keeps a signal out of the history while a workflow task is in flight.
  let arrived = !justSent;
  for await (const stretch of stretches(store, id, from, { follow: true, signal, mostMs: lookEveryMs })) {
    await replies.read(stretch);
    const begun = replies.begun.splice(0);
    mine ??= begun.find((each) => each.id === messageId)?.reply;
    for (const entry of arrived ? [] : stretch.entries)
      arrived ||= (await sentIn(entry)).some((sent) => sent.messageId === messageId);
    const report = mine?.over ? undefined : await atRest(stretch);
    if (report && replies.settle(report) && !mine && arrived) break;
    if (mine) yield mine.take();
    if (mine?.over) return;
  }

  const { report, journal } = await readRun(store, id, { text: false });
  // The run passed the message over, as it does one that it has had before.
  const earlier = !mine && justSent && (await findReply(store, journal.execution, messageId));
  if (earlier) return yield* replyTo({ ...reading, from: earlier.place }, messageId, {});
  if (!mine && (isOpen(report) || report.status === 'answered'))
    return yield [{ type: 'error', errorText: WORDS.notTaken }];
  mine ??= new Reply(messageId);
  mine.end(isOpen(report) ? undefined : report, report.spend);
  yield mine.take();
}

/** The reply under way from its start, and those that follow it without a pause. */
export async function* resumed(
  reading: Reading,
  { evenIfEnded }: { evenIfEnded: boolean },
): AsyncGenerator<Chunk[]> {
  const { store, id, from, signal } = reading;
  const replies = new Replies(reading);
  const atRest = restWatch(store, id, from);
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
  }
  replies.settle((await readRun(store, id, { text: false })).report);
  yield take();
}
