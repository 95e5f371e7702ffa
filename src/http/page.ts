// One page of a conversation's messages. What it costs depends on the page, and not on the conversation.
import { windowOf } from '../history/conversation/window';
import type { RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import type { UiMessage } from './chunks';
import { messagesOf } from './messages';
import { REPLY_PREFIX } from './reply';
import type { ChatAccess, Paging } from './request';
import { Refusal } from './words';

/** Oldest first. A page that is shorter than `limit` reaches the start of the conversation. */
export async function pageOf(
  store: Store,
  { journal }: RunView,
  access: ChatAccess,
  { limit = Infinity, before }: Paging,
): Promise<UiMessage[]> {
  const until = before?.startsWith(REPLY_PREFIX) ? before.slice(REPLY_PREFIX.length) : before;
  // Most messages have a reply of their own, so the first round is nearly always the last.
  for (let count = Math.ceil(limit / 2); ; count *= 2) {
    const window = count < Infinity ? await windowOf(store, journal.execution, count, until) : undefined;
    const read = await messagesOf(store, access.id, access, { from: window?.from, until });
    const indexOf = (wanted?: string) => read.findIndex(({ id }) => id === wanted);
    // A window may begin in the middle of the reply to an earlier message.
    const start = window ? indexOf(window.first.messageId) : 0;
    const end = before === undefined ? read.length : indexOf(before);
    if (!window && end < 0) throw new Refusal(404, 'This chat has no such message.');
    if (!window || (start >= 0 && end - start >= limit)) return read.slice(Math.max(0, end - limit), end);
  }
}
