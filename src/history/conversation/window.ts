// Finds how far back a reader must begin for some of a conversation's messages, without reading what is older.
import { hasTaken, isAhead, type Receipt, type Sent } from '../../core/conversation/messages';
import { isCarried, type Execution } from '../../core/run/input';
import { checkpointIn, type JournalEvent } from '../journal/events';
import { journalsBack } from '../journal/executions';
import type { Journal, Place } from '../journal/journal';
import type { Store } from '../store';
import { messagesHeld, wasTaken } from './messages';
import { addresseesOf } from './replies';

export interface Window {
  /** Just before `first` was sent. */
  from: Place;
  first: Sent;
}

/**
 * The stretch that holds the last `count` messages, or the last before the message `before`. Undefined if that is the
 * whole conversation.
 */
export async function windowOf(
  store: Store,
  last: Execution,
  count: number,
  before?: string,
): Promise<Window | undefined> {
  let [left, isReached] = [count, before === undefined];
  /** Messages that later ones have replaced. Nothing counts until the reader is back before all of them. */
  const replaced = new Set<string>();
  const receipts = new Map<string, Receipt>();
  for await (const [journal, { input }] of journalsBack(store, last)) {
    const held = isCarried(input) ? input.state.conversation : undefined;
    if (!isReached && hasTaken(held, before!) && !isAhead(held, before!)) continue;
    for await (const event of journal.backwards()) {
      if (event.kind === 'receipt') await event.receipt().then((each) => receipts.set(each.of, each));
      for (const sent of await messagesIn(journal, event)) {
        if (!wasTaken(sent, receipts)) continue;
        const isOlder = isReached;
        isReached ||= sent.messageId === before;
        if (!isReached) continue;
        replaced.delete(sent.messageId);
        if (sent.replaces !== undefined) replaced.add(sent.replaces);
        if (isOlder && event.kind === 'message' && replaced.size === 0 && --left === 0)
          return { from: { ...journal.execution, at: event.at - 1 }, first: sent };
      }
      // The reply to a steer has only a number.
      if (!isReached && before?.startsWith('#'))
        isReached = addresseesOf((await checkpointIn(event))?.message)[0] === before;
    }
  }
  return undefined;
}

/** Newest first. */
async function messagesIn(journal: Journal, event: JournalEvent): Promise<Sent[]> {
  if (event.kind === 'began') return (await messagesHeld(journal, [])).reverse();
  const sent = event.kind === 'message' && (await event.sent());
  return sent ? [sent] : [];
}
