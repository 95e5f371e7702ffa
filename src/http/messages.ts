// A conversation so far, as the messages that a page starts from.
import type { Sent } from '../core/conversation/messages';
import { isCarried, isOpening } from '../core/run/input';
import { varsHash } from '../core/run/vars';
import type { Content } from '../core/transcript/content';
import { blocksOf } from '../core/transcript/messages';
import { sentAmong } from '../history/conversation/messages';
import { stretches, type Stretch } from '../history/follow/follow';
import type { Place } from '../history/journal/tail';
import { readRun } from '../history/run/runs';
import type { Store } from '../history/store';
import { addTo, type Part, type UiMessage } from './chunks';
import { Replies } from './replies';
import { REPLY_PREFIX } from './reply';

/** The messages that an execution began with or was sent, but for those that it turned away. */
async function sentIn({ journal, entries }: Stretch): Promise<Sent[]> {
  const { input } = await journal.start();
  const { answering = [], waiting = [] } = (isCarried(input) && input.state.conversation) || {};
  const first = isOpening(input)
    ? [{ messageId: input.firstMessageId, content: input.task }, ...(input.laterMessages ?? [])]
    : [...answering, ...waiting];
  return [...first, ...(await sentAmong(entries.filter((entry) => entry.kind !== 'finished')))];
}

export async function messagesOf(
  store: Store,
  id: string,
  caller: { vars?: object; mayApprove?: boolean },
): Promise<UiMessage[]> {
  const [replies, vars] = [new Replies(caller), varsHash(caller.vars)];
  const unanswered = new Map<string, Content>();
  let last: Place | undefined;
  for await (const stretch of stretches(store, id, undefined, {})) {
    await replies.read(stretch);
    last = { ...stretch.journal.execution, at: stretch.entries.at(-1)?.at ?? 0 };
    for (const sent of await sentIn(stretch))
      if ((sent.vars ?? vars) === vars && !unanswered.has(sent.messageId))
        unanswered.set(sent.messageId, sent.content);
  }
  // Had the run gone on meanwhile, its report would speak of more than was read.
  const { report, journal } = await readRun(store, id, { text: false });
  const isCurrent = journal.execution.runId === last?.runId && (await journal.after(last.at)).length === 0;
  if (isCurrent) replies.settle(report);

  function user(id: string): UiMessage[] {
    const content = unanswered.get(id);
    unanswered.delete(id);
    return content === undefined ? [] : [{ id, role: 'user', parts: partsOf(content) }];
  }
  const messages = replies.begun.flatMap(({ to, reply }) => {
    const parts: Part[] = [];
    for (const chunk of reply.take()) addTo(parts, chunk);
    return [...to.flatMap(user), { id: REPLY_PREFIX + to[0], role: 'assistant', parts }];
  });
  return isCurrent && report.status === 'answered'
    ? messages
    : [...messages, ...[...unanswered.keys()].flatMap(user)];
}

/** A file is only named, so that a page does not load megabytes, and post them back with each message. */
function partsOf(content: Content): Part[] {
  return blocksOf(content).map((block) =>
    block.type === 'text'
      ? { type: 'text', text: block.text }
      : {
          type: 'data-attachment',
          data: { kind: block.type, name: (block.type === 'document' && block.title) || undefined },
        },
  );
}
