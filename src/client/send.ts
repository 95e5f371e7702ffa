// Hands a conversation a message, whatever state it is in, and waits for the reply.
import { randomUUID } from 'node:crypto';
import { checkLabels } from '../agent/labels';
import * as options from '../agent/options';
import {
  isMessageId,
  isUnanswered,
  MAX_MESSAGE_ID,
  MAX_SENT_BYTES,
  type Sent,
} from '../core/conversation/messages';
import { messageTaken, passedOver, reopened } from '../core/conversation/transitions';
import { UsageError } from '../core/errors';
import { withoutUndefined } from '../core/json';
import type { Memo } from '../core/run/display';
import { say } from '../core/run/facts';
import { forItsFormat } from '../core/run/format';
import { isOpening, type Opening, type RunInput, type WorkflowInput } from '../core/run/input';
import { hasLabels } from '../core/run/labels';
import { movedToPool } from '../core/run/money';
import type { Report } from '../core/run/report';
import { SIGNALS } from '../core/run/signals';
import { resumed, takenUp } from '../core/run/transitions';
import { varsHash } from '../core/run/vars';
import { contentProblem, contentText } from '../core/transcript/content';
import { sentTo } from '../history/conversation/messages';
import { readCutOff, readReply } from '../history/conversation/replies';
import type { Place } from '../history/journal/journal';
import { findIfUsed, markResume } from '../history/journal/resumes';
import { recover } from '../history/run/recover';
import { jobOf, parentOf, poolNow, readRun, varsHashOf, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { storeAttachments } from './attachments';
import { callerSpan } from './caller';
import { showPool } from './pools';
import { asReplacement, type Replace } from './replace';
import { checkSubmission } from './start';

/** A message, with what is needed to begin the conversation should it be the first. */
export interface Delivery extends RunInput {
  messageId?: string;
  /** It takes the place of the message that has this id already. */
  replace?: Replace;
  taskQueue: string;
  /** A conversation that is not on `pool` moves to it, where otherwise the message would be refused. */
  mayMove?: boolean;
}

export interface Delivered {
  id: string;
  messageId: string;
  nonce?: string;
  /** Whatever the message leads to is written after this place. */
  from: Place;
  /** The message had been taken before, and its reply has ended. */
  reply?: Report;
}

export async function deliver(store: Store, id: string, delivery: Delivery): Promise<Delivered> {
  const { messageId: givenId = randomUUID(), replace, taskQueue, mayMove, ...given } = delivery;
  if (!isMessageId(givenId))
    throw new UsageError(`Cannot use that messageId: it must be text of 1 to ${MAX_MESSAGE_ID} characters.`);
  checkSubmission(id, { ...given, task: 'a message' });
  const found = await findIfUsed(store, id);
  // Before anything is stored for a conversation that is not the caller's.
  const read = () => readOwn(store, id, mayMove ? { ...given, pool: undefined } : given);
  let view = found && (await read());
  const input = { ...callerSpan(), ...given, task: await storeAttachments(store, id, given.task) };
  const said: Sent = withoutUndefined({
    messageId: givenId,
    content: input.task,
    vars: input.vars && varsHash(input.vars),
    limits: input.limits && options.parse(options.limits, input.limits, 'Cannot use those limits'),
    ...(view && !wasRefused(view) && (await changesTo(store, view, given))),
    nonce: randomUUID(),
    reasoning: input.reasoning,
    traceparent: input.traceparent,
  });
  const sent = replace ? await asReplacement(store, id, view, said, replace) : said;
  const { messageId } = sent;

  const start = async (workflowId: string, queue: string, first: WorkflowInput, task: string) => {
    await markResume(store, workflowId);
    if (!(await store.start(workflowId, queue, first, task))) return undefined;
    const { runId } = (await store.describe(workflowId))!;
    return { id, messageId, from: { workflowId, runId, at: 0 } };
  };

  // Each round but the last is a race that another sender, or the run's own end, has won.
  for (; ; view = await read()) {
    let delivered;
    if (!view) {
      if (input.pool !== undefined) await showPool(store, input.pool);
      const opening: Opening = { ...input, firstMessageId: messageId };
      delivered = await start(id, taskQueue, forItsFormat(id, opening), contentText(input.task));
    } else if (view.description.status !== 'RUNNING') {
      const next = await inputAfter(store, view, input, sent);
      const { workflowId, runId, length, memo, taskQueue: queue } = view.description;
      if ('status' in next) return { id, messageId, from: { workflowId, runId, at: length }, reply: next };
      delivered = await start(
        view.nextWorkflowId,
        queue,
        next,
        (memo as Memo).task ?? contentText(input.task),
      );
    } else if (view.replaced) {
      // A reset execution would take the message, and then refuse to act on it.
      await store.cancel(view.description.workflowId);
      await store.closed(view.description.workflowId, new AbortController().signal);
    } else {
      const { workflowId, runId, length: at } = view.description;
      if (await store.signal(workflowId, SIGNALS.send, sent))
        delivered = { id, messageId, nonce: sent.nonce, from: { workflowId, runId, at } };
    }
    if (delivered) return delivered;
  }
}

/** A label that the conversation has keeps its value, since it may say whose the conversation is. */
async function changesTo(
  store: Store,
  view: RunView,
  given: RunInput,
): Promise<Pick<Sent, 'labels' | 'pool'>> {
  const { id, labels: had } = view.report;
  const labels = checkLabels({ ...given.labels, ...had }, `Cannot send to "${id}"`);
  const pool = given.pool === poolNow(view) ? undefined : given.pool;
  if (pool !== undefined) await showPool(store, pool);
  return { labels: hasLabels(had, labels) ? undefined : labels, pool };
}

/** A run that was refused before it began belongs to nobody yet. */
export const wasRefused = ({ state, report }: RunView): boolean => !state && report.reason === 'validation';

export async function readOwn(store: Store, id: string, { agent, vars, pool }: RunInput): Promise<RunView> {
  const view = await readRun(store, id, { text: false });
  const cannot = `Cannot send to "${id}":`;
  const parent = parentOf(view);
  if (parent) throw new UsageError(`${cannot} it is a subagent. Send to "${parent}" instead.`);
  const job = jobOf(view);
  if (job) throw new UsageError(`${cannot} it is an item of the job "${job}". Steer it, or fork it.`);
  if (wasRefused(view)) return view;
  if (view.report.agent !== agent)
    throw new UsageError(`${cannot} it belongs to the agent "${view.report.agent}". Use another id.`);
  if (vars !== undefined && varsHash(vars) !== varsHashOf(view))
    throw new UsageError(`${cannot} ${say({ code: 'other-vars' })}`, { code: 'other-vars' });
  if (pool !== undefined && pool !== poolNow(view))
    throw new UsageError(`${cannot} it is not on the pool "${pool}". Cancel it, and resume it on that pool.`);
  return view;
}

/** What a closed run goes on from, or the reply that this message has had already. */
async function inputAfter(
  store: Store,
  view: RunView,
  input: RunInput,
  sent: Sent,
): Promise<WorkflowInput | Report> {
  if (!view.state) {
    const first = view.input as RunInput | undefined;
    const isOwn = first?.agent === input.agent && varsHash(first.vars) === varsHash(input.vars ?? first.vars);
    // What was refused for its vars may be another customer's.
    return isOwn && !contentProblem('message', first.task, MAX_SENT_BYTES)
      ? openingAfter(view, input.limits, [sent])
      : ({ ...input, firstMessageId: sent.messageId } as Opening);
  }
  const { state: before } = await recover(store, view, view.state);
  const { refused, fact, repeated } = passedOver(before, sent) ?? {};
  if (refused) throw new UsageError(`Cannot send to "${view.report.id}": ${refused}`, { code: fact?.code });
  const reply = repeated && (await readReply(store, view.journal.execution, sent.messageId));
  if (reply) return reply;
  if (repeated && !isUnanswered(before.conversation, sent.messageId))
    return pastReply(store, view, sent.messageId);
  const state = repeated
    ? resumed(before, view.report, sent.limits ?? {})
    : messageTaken(reopened(takenUp(before, {}), view.report.reason), sent);
  const moved = sent.pool === undefined ? state : movedToPool(state, sent.pool);
  return { agent: state.agent, state: moved, from: view.journal.execution };
}

/** For a message that the conversation has moved on from. */
export async function pastReply(
  store: Store,
  { journal, report }: RunView,
  messageId: string,
): Promise<Report> {
  const reply =
    (await readReply(store, journal.execution, messageId)) ??
    (await readCutOff(store, journal.execution, messageId));
  if (reply) return reply;
  const fact = { code: 'reply-gone', id: report.id, messageId } as const;
  throw new UsageError(say(fact), { code: fact.code });
}

/** The run ended before its agent was frozen, so it has nothing to carry but its messages. */
export async function openingAfter(
  view: RunView,
  limits: RunInput['limits'],
  sent: Sent[],
): Promise<Opening> {
  const first = view.input as RunInput;
  const opening: Opening = isOpening(first) ? first : { ...first, firstMessageId: randomUUID() };
  const later = [
    ...(opening.laterMessages ?? []),
    ...(await sentTo(view.journal)).filter(({ vars }) => vars === undefined || vars === varsHash(first.vars)),
    ...sent,
  ];
  const ids = [opening.firstMessageId, ...later.map(({ messageId }) => messageId)];
  const laterMessages = later.filter(({ messageId }, at) => ids.indexOf(messageId) === at + 1);
  return { ...opening, limits: { ...opening.limits, ...limits }, laterMessages };
}
