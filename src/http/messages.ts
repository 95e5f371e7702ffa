// A conversation so far, as the messages that a page starts from.
import type { Content } from '../core/conversation/content';
import { blocksOf } from '../core/conversation/messages';
import { sentIn as sentInSignal, type Sent } from '../core/run/conversation';
import { isCarried, isOpening } from '../core/run/input';
import { SIGNALS } from '../core/run/signals';
import { varsHash } from '../core/run/vars';
import { stretches } from '../history/follow';
import type { Finished, JournalEntry } from '../history/journal';
import { readRun } from '../history/runs';
import type { Store } from '../history/store';
import type { Place } from '../history/tail';
import { addTo, type Part, type UiMessage } from './chunks';
import { Replies } from './replies';
import { REPLY_PREFIX } from './reply';

/** The messages that an entry brings to a run, which may yet pass them over. */
export async function sentIn(entry: JournalEntry | Finished): Promise<Sent[]> {
  if (entry.kind === 'signal' && entry.name === SIGNALS.send) {
    const sent = sentInSignal(await entry.input());
    return 'problem' in sent ? [] : [sent];
  }
  const input = entry.kind === 'start' && (await entry.input());
  if (isOpening(input))
    return [{ messageId: input.firstMessageId, content: input.task }, ...(input.laterMessages ?? [])];
  const { answering = [], waiting = [] } = (isCarried(input) && input.state.conversation) || {};
  return [...answering, ...waiting];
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
    for (const entry of stretch.entries)
      for (const sent of await sentIn(entry))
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
  const messages = replies.begun.flatMap(({ id, reply }) => {
    const parts: Part[] = [];
    for (const chunk of reply.take()) addTo(parts, chunk);
    return [...user(id), { id: REPLY_PREFIX + id, role: 'assistant', parts }];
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
      : { type: 'data-attachment', data: { kind: block.type } },
  );
}
