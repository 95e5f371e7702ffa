import { within } from '../clock';
import { mistake, UsageError } from '../core/errors';
import { isJob } from '../core/ids';
import { isOpen } from '../core/run/report';
import { SIGNALS } from '../core/run/signals';
import { conversationOf } from '../history/conversation/replies';
import { tail } from '../history/follow/follow';
import { among, milestoneIn } from '../history/journal/events';
import { newestOfAnyKind } from '../history/journal/executions';
import type { Place } from '../history/journal/journal';
import { parentOf, readExecution, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { checkBy } from './control';

/** A reply ends well within this, unless it has no worker, or a call with an effect has to finish first. */
const PROMPT_MS = 2000;

/** False if no reply was under way. It gives the reply a moment to end. */
export async function stopReply(store: Store, id: string, given: { by?: string }): Promise<boolean> {
  const by = checkBy(given.by, `Cannot stop "${id}"`);
  const latest = await newestOfAnyKind(store, id);
  if (isJob(latest)) throw onlyConversations(id, 'a job');
  const view = await readExecution(store, latest, { text: false });
  if (!(await sendStop(store, view, by))) return false;
  if (view.noWorker) return true;

  const { workflowId, runId, length: at } = latest;
  const leave = new AbortController();
  // The stop is in the history by now, so a failure to see it take hold is none of the stop's.
  const ended = replyEnds(store, { workflowId, runId, at }, leave.signal).catch(() => undefined);
  await within(store.clock, PROMPT_MS, ended, () => leave.abort());
  return true;
}

/** The same for a run that has been read, and with no wait. */
export async function sendStop(store: Store, view: RunView, by?: string): Promise<boolean> {
  const [{ report, description }, parent] = [view, parentOf(view)];
  if (parent)
    throw new UsageError(`Cannot stop "${report.id}": it is a subagent. Stop or cancel "${parent}".`);
  if (!isOpen(report)) return false;
  if (!description.memo.conversation && !(await conversationOf(view)))
    throw onlyConversations(report.id, 'a single task');
  return store.signal(description.workflowId, SIGNALS.stop, { by });
}

async function replyEnds(store: Store, from: Place, signal: AbortSignal): Promise<void> {
  for await (const { events } of tail(store, from, { signal }))
    if ((await among(events, milestoneIn)).some(({ standing }) => !isOpen(standing))) return;
}

const onlyConversations = (id: string, what: string) =>
  mistake(`Cannot stop "${id}": it is ${what}, and only a conversation has replies to stop. To end it,`, {
    code: `use client.cancel("${id}").`,
    cli: `use loopfuse cancel ${id}.`,
  });
