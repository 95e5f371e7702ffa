// Makes a message the next version of one that a conversation has. Each version has an id of its own, which is taken once.
import { isDeepStrictEqual } from 'node:util';
import { hasTaken, isAhead, isUnanswered, markOf, type Sent } from '../core/conversation/messages';
import { stands } from '../core/conversation/replace';
import { UsageError } from '../core/errors';
import { hash } from '../core/ids';
import { requestIn } from '../core/people/decisions';
import { say } from '../core/run/facts';
import { isOpen } from '../core/run/report';
import { conversationOf } from '../history/conversation/replies';
import { findSent } from '../history/conversation/rewind';
import type { RunView } from '../history/run/runs';
import type { Store } from '../history/store';

/** What a sender knows that tells a new request from one that is sent again. */
export interface Replace {
  /** The same key is the same request. */
  key?: string;
  /** The id of the version that an earlier try made. */
  version?: string;
  /** The id of the version whose reply the sender saw. */
  seen?: string;
  /** Words that have not changed ask for no new reply. */
  isEdit?: boolean;
  /** A message that never arrived is sent as a new one. */
  orAdd?: boolean;
}

export async function asReplacement(
  store: Store,
  id: string,
  view: RunView | undefined,
  given: Sent,
  { key, version, seen, isEdit, orAdd }: Replace,
): Promise<Sent> {
  const { messageId: replaces, content } = given;
  const conversation = view && (await conversationOf(view));
  const after = (earlier: string) => `v-${hash(JSON.stringify([replaces, earlier, content]), 24)}`;
  const named = (messageId: string) => ({ ...given, messageId, replaces });
  const fixed = key === undefined ? version : after(`key ${key}`);
  if (fixed !== undefined && hasTaken(conversation, fixed)) return named(fixed);

  const isKnown = view && (!view.state || hasTaken(conversation, replaces));
  const latest = isKnown ? await findSent(store, view.journal.execution, replaces) : undefined;
  if (conversation ? !stands(conversation, replaces) : !latest) {
    if (orAdd && !hasTaken(conversation, replaces)) return given;
    const fact = { code: 'no-such-message', messageId: replaces } as const;
    throw new UsageError(`Cannot send to "${id}": ${say(fact)}`, { code: fact.code });
  }

  if (fixed !== undefined) return named(fixed);
  // With no version left to follow, any id will do that has not been taken.
  if (!latest) return named(after(`retired ${conversation?.retired?.length}`));

  const isLast = !conversation || conversation.taken.at(-1) === markOf(replaces);
  const isUnderWay = isOpen(view!.report) && (!conversation || isAhead(conversation, latest.messageId));
  const isRetry =
    (latest.replaces !== undefined && isUnderWay && !requestIn(view!.report)) ||
    (seen !== undefined && after(seen) === latest.messageId) ||
    (isEdit && (isUnderWay || !isUnanswered(conversation, latest.messageId)));
  if (isRetry && isLast && isDeepStrictEqual(content, latest.content))
    return { ...given, messageId: latest.messageId, replaces: latest.replaces };
  return named(after(latest.messageId));
}
