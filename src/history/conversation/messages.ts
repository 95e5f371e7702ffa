// The messages of a conversation, as its journal has them.
import { receiptKey, type Receipt, type Sent } from '../../core/conversation/messages';
import { messagesRecovered, type Traces } from '../../core/conversation/recovery';
import { isCarried, isOpening } from '../../core/run/input';
import { isOpen, type Ending } from '../../core/run/report';
import type { RunState } from '../../core/run/state';
import { among, checkpointIn, milestoneIn, receiptIn, steerIn, type JournalEvent } from '../journal/events';
import type { Journal } from '../journal/journal';

/** Those that were sent in these events, and that the run has not turned away. */
export async function sentAmong(events: JournalEvent[]): Promise<Sent[]> {
  const receipts = await among(events, receiptIn);
  const passedOver = new Map(receipts.map((receipt) => [receipt.of, receipt]));
  const sent = await among(events, async (event) => (event.kind === 'message' ? event.sent() : undefined));
  return sent.filter((each) => wasTaken(each, passedOver));
}

/** `receipts` are those that followed it, by what each is of. */
export function wasTaken(sent: Sent, receipts: Map<string, Receipt>): boolean {
  const receipt = receipts.get(receiptKey(sent));
  // Without a nonce, the receipt for a second sending also names the first, which was taken.
  return !(receipt && (sent.nonce || receipt.refused));
}

/** The same for a whole execution. */
export const sentTo = async (journal: Journal): Promise<Sent[]> => sentAmong(await journal.all());

/** Those too that it began with. `events` are all of its own. */
export async function messagesHeld(journal: Journal, events: JournalEvent[]): Promise<Sent[]> {
  const { input } = await journal.start();
  const { answering = [], waiting = [] } = (isCarried(input) && input.state.conversation) || {};
  const first = isOpening(input)
    ? [{ messageId: input.firstMessageId, content: input.task }, ...(input.laterMessages ?? [])]
    : [...answering, ...waiting];
  return [...first, ...(await sentAmong(events))];
}

/** Adds what an execution that did not close itself has taken, read and answered to the state that it began with. */
export async function withMessages(journal: Journal, state: RunState): Promise<RunState> {
  const events = await journal.all();
  const sent = await sentAmong(events);
  if (!state.conversation && sent.length === 0) return state;
  let ended: Traces['ended'] | null;
  let read;
  for (const event of events.toReversed()) {
    if (ended === undefined && (await checkpointIn(event))) {
      const { standing, messages } = (await milestoneIn(event)) ?? {};
      // A milestone that only precedes a rollover says nothing of the reply.
      if (!standing) ended = null;
      else if (!isOpen(standing)) ended = { standing: standing as Ending, messages };
    }
    const request = event.kind === 'modelCall' && (await event.input());
    if (!request || request.aside?.purpose === 'wrap-up') continue;
    read = request.messagesRead;
    break;
  }
  const milestones = await among(events, milestoneIn);
  const replied = milestones.flatMap(({ standing, messages = [] }) => (isOpen(standing) ? [] : messages));
  return messagesRecovered(state, { sent, read, replied, ended: ended ?? undefined });
}

/** What people have said, before this execution or in it, that no model call was sent. */
export async function unreadSteers(journal: Journal, carried: string[]): Promise<string[]> {
  const said: string[] = [];
  let read: number | undefined;
  for await (const event of journal.backwards()) {
    const steer = await steerIn(event);
    if (steer !== undefined) said.unshift(steer);
    if (event.kind === 'modelCall') read ??= (await event.input()).steersRead;
  }
  return [...carried, ...said].slice(read);
}
