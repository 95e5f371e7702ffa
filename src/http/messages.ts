// A conversation so far, as the messages that a page starts from.
import type { Sent } from '../core/conversation/messages';
import { placeOf, replacedAmong } from '../core/conversation/replace';
import { varsHash } from '../core/run/vars';
import type { Content, ContentBlock } from '../core/transcript/content';
import { blocksOf } from '../core/transcript/messages';
import { messagesHeld, sentAmong } from '../history/conversation/messages';
import { endsAt, looks } from '../history/follow/follow';
import type { Place } from '../history/journal/journal';
import { readRun } from '../history/run/runs';
import type { Store } from '../history/store';
import { addTo, type Part, type UiMessage } from './chunks';
import { partFor } from './files';
import { Replies } from './replies';
import { REPLY_PREFIX } from './reply';

/** With `until`, it may leave out what follows the start of the reply to that message. */
export async function messagesOf(
  store: Store,
  id: string,
  caller: { vars?: object; mayApprove?: boolean; reasoning?: boolean },
  { from, until }: { from?: Place; until?: string } = {},
): Promise<UiMessage[]> {
  const [replies, vars] = [new Replies(caller), varsHash(caller.vars)];
  const unanswered = new Map<string, Sent>();
  let last: Place | undefined;
  for await (const look of looks(store, id, from, {})) {
    await replies.read(look);
    last = { ...look.journal.execution, at: look.events.at(-1)?.at ?? 0 };
    const isPart = look.journal.execution.runId === from?.runId;
    for (const sent of await (isPart ? sentAmong(look.events) : messagesHeld(look.journal, look.events)))
      if ((sent.vars ?? vars) === vars && !unanswered.has(sent.messageId))
        unanswered.set(sent.messageId, sent);
    if (replies.begun.some(({ to }) => to.some((each) => each === until))) break;
  }
  // Had the run gone on meanwhile, its report would speak of more than was read.
  const { report, journal } = await readRun(store, id, { text: false });
  const isCurrent = await endsAt(journal, last);
  if (isCurrent) replies.settle(report);

  const gone = replacedAmong([...unanswered.values()]);
  function user(id: string): UiMessage[] {
    const sent = unanswered.get(id);
    unanswered.delete(id);
    return !sent || gone.has(id) ? [] : [{ id: placeOf(sent), role: 'user', parts: partsOf(sent.content) }];
  }
  // A message that was ended before its reply began has none, and is shown before the one that follows it.
  const addressed = new Set(replies.begun.flatMap(({ to }) => to));
  function users(to: string[]): UiMessage[] {
    const earlier: string[] = [];
    for (const id of unanswered.has(to[0]!) ? unanswered.keys() : []) {
      if (id === to[0]) break;
      if (!addressed.has(id)) earlier.push(id);
    }
    return [...earlier, ...to].flatMap(user);
  }
  let isGone = false;
  const messages = replies.begun.flatMap(({ to, reply }) => {
    // The reply to a steer goes with the message before it.
    if (unanswered.has(to.at(-1)!)) isGone = gone.has(to.at(-1)!);
    if (isGone) return users(to);
    const parts: Part[] = [];
    for (const chunk of reply.take()) addTo(parts, chunk);
    return [...users(to), { id: REPLY_PREFIX + to[0], role: 'assistant', parts }];
  });
  return isCurrent && report.status === 'answered'
    ? messages
    : [...messages, ...[...unanswered.keys()].flatMap(user)];
}

const partsOf = (content: Content): Part[] =>
  (blocksOf(content) as ContentBlock[]).map((block) =>
    block.type === 'text' ? { type: 'text', text: block.text } : partFor(block),
  );
