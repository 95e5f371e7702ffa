import { isAhead } from '../core/conversation/messages';
import { UsageError } from '../core/errors';
import { requestIn } from '../core/people/decisions';
import { isOpen, type Report } from '../core/run/report';
import { conversationOf, readReply } from '../history/conversation/replies';
import { tail } from '../history/follow/follow';
import { milestoneIn, receiptIn } from '../history/journal/events';
import type { Journal } from '../history/journal/journal';
import { readExecution, readRun } from '../history/run/runs';
import type { Described, Store } from '../history/store';
import { deliver, pastReply, type Delivered, type Delivery } from './send';
import { telling, type WaitOptions } from './wait';

/** The report once a message has its reply, or the run waits for a person, or has ended without coming to it. */
export async function sendAndWait(
  store: Store,
  id: string,
  delivery: Delivery,
  options: WaitOptions = {},
): Promise<Report> {
  return replyTo(store, delivery, await deliver(store, id, delivery), options);
}

export async function replyTo(
  store: Store,
  delivery: Delivery,
  delivered: Delivered,
  options: WaitOptions,
): Promise<Report> {
  const { id } = delivered;
  const report =
    delivered.reply ?? (await telling(store, id, options, (signal) => follow(store, delivered, signal)));
  // The run closed on its answer to another message. An id is taken only once, so sending it again is safe.
  const again = delivery.replace
    ? { replace: { version: delivered.messageId } }
    : { messageId: delivered.messageId };
  return report ?? sendAndWait(store, id, { ...delivery, ...again }, options);
}

async function follow(store: Store, delivered: Delivered, signal: AbortSignal): Promise<Report | undefined> {
  const { id, messageId, nonce, from } = delivered;
  // An ending counts once the run has moved on from it, so that the caller can resume at once.
  let isClosing = false;
  let last: Described | undefined;
  for await (const { description, journal, events } of tail(store, from, { signal })) {
    last = description;
    for (const event of events) {
      const receipt = await receiptIn(event);
      if (receipt && receipt.of === nonce) {
        if (receipt.refused)
          throw new UsageError(`Cannot send to "${id}": ${receipt.refused}`, { code: receipt.fact?.code });
        const earlier = await earlierReply(store, journal, delivered);
        if (earlier) return earlier;
      }
      const milestone = await milestoneIn(event);
      if (!milestone) continue;
      const isMine = milestone.messages?.includes(messageId) ?? false;
      const report = isMine && requestIn(milestone.standing) && (await waitingReport(store, id));
      if (report) return report;
      isClosing ||= isMine && !isOpen(milestone.standing);
      if (isClosing && (!milestone.state || !isMine))
        return (await readReply(store, journal.execution, messageId))!;
    }
  }
  // Someone may have opened it again already, and its newest report would then be for their message.
  const { journal, report } = await (last ? readExecution(store, last) : readRun(store, id));
  return (
    (await readReply(store, journal.execution, messageId)) ??
    (report.status === 'answered' ? undefined : report)
  );
}

/** Undefined if someone has decided already. */
async function waitingReport(store: Store, id: string): Promise<Report | undefined> {
  const { report } = await readRun(store, id);
  return requestIn(report) && report;
}

/** For a message that was sent again. Undefined while the run is still on its way to the reply. */
async function earlierReply(store: Store, journal: Journal, { id, messageId }: Delivered) {
  const reply = await readReply(store, journal.execution, messageId);
  if (reply) return reply;
  const view = await readRun(store, id, { text: false });
  if (!view.state || isAhead(await conversationOf(view), messageId)) return waitingReport(store, id);
  return pastReply(store, view, messageId);
}
