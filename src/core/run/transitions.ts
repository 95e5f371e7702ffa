// How a run's state begins, is read back, and goes on after it has ended.
import { EMPTY_LEDGER, spent } from '../budget/ledger';
import { conversationBegun, replyResumed } from '../conversation/transitions';
import { NEW_GUARD } from '../guard/guard';
import { NEW_TRAIL } from '../guard/observation';
import { traceparentIn } from '../ids';
import { rulebook } from '../rulebook';
import { personSays, runnerNote } from '../transcript/authors';
import { contentHash } from '../transcript/content';
import type { ContextRef } from '../transcript/context';
import type { Searchable } from './display';
import { inThisFormat } from './format';
import {
  isDelegated,
  isForked,
  isJobItem,
  isMarked,
  isOpening,
  jobLoanOf,
  resumedOutageMs,
  type RunInput,
} from './input';
import { labelsIn } from './labels';
import type { Frozen } from './protocol';
import type { Report } from './report';
import { completeRules, DEFAULT_OUTAGE_MS, type RunLimits } from './rules';
import { carriedState, progressOf, type Progress, type RunState } from './state';
import { withFacts } from './upgrade';
import { varsHash, type RunVars } from './vars';

function varsOf({ vars: given }: RunInput, { vars }: Frozen): RunVars | undefined {
  const hash = varsHash(given);
  return vars && { ...vars, hash, given: varsHash(vars.value) === hash ? undefined : (given ?? {}) };
}

export function started(input: RunInput, frozen: Frozen): RunState {
  const parent = isDelegated(input) ? input.parent : undefined;
  const above = isJobItem(input) ? input.loopfuseJob : parent;
  // A worker of format 2 may have frozen the agent.
  const own = completeRules(isMarked(input) ? inThisFormat(frozen.rules) : frozen.rules);
  const rules = {
    ...own,
    timeouts: {
      ...own.timeouts,
      outageMs: resumedOutageMs(input) ?? own.timeouts.outageMs ?? above?.outageMs,
    },
  };
  const state: RunState = {
    agent: input.agent,
    origin: { workflowId: frozen.context.workflowId, runId: frozen.context.runId },
    traceparent: traceparentIn(input),
    vars: varsOf(input, frozen),
    labels: labelsIn(input),
    instructions: frozen.instructions === undefined ? undefined : { hash: frozen.instructions },
    listener: parent?.listener,
    // A subagent's calls belong to the message that its parent is answering.
    message: parent?.scope?.message ? { number: parent.scope.message, turns: 0, workingMs: 0 } : undefined,
    taskHash: contentHash(input.task),
    rules,
    edition: frozen.edition,
    formerTools: parent?.formerTools,
    ledger: EMPTY_LEDGER,
    turns: 0,
    toolCalls: 0,
    workingMs: 0,
    context: frozen.context,
    size: frozen.size,
    pending: [personSays(input.task, rules)],
    inbox: [],
    guard: NEW_GUARD,
    trail: NEW_TRAIL,
    polls: {},
    files: frozen.files ?? parent?.files,
    lender: frozen.files ? undefined : parent?.scope?.lender,
    parent: parent?.id,
    parentWorkflow: parent?.workflowId,
    forkRules: isForked(input) ? input.fork.rules : parent?.fork,
    job: jobLoanOf(frozen.context.workflowId, input),
    effects: parent?.effects ?? {},
    sessions: {},
    loan: { base: 0, upTo: 0 },
    repairs: 0,
    maxTokens: Math.min(rulebook(rules.version).budget.firstMaxTokens, rules.limits.outputTokens),
    strikes: 0,
    paused: false,
    text: '',
  };
  if (isForked(input)) {
    const { of, context, size, pending, inbox, effects, files, lender, reminded } = input.fork;
    const forked = { of, frozen: frozen.context };
    // Only a turn that the model is in the middle of has no new message.
    return {
      ...state,
      forked,
      context,
      size,
      pending: withFacts(pending),
      inbox,
      effects,
      files: files ?? state.files,
      lender,
      reminded,
      paused: pending.length === 0,
    };
  }
  if (!isOpening(input)) return state;
  return conversationBegun(
    state,
    { messageId: input.firstMessageId, content: input.task, ...(input.reasoning && { reasoning: true }) },
    input.laterMessages ?? [],
  );
}

/** Every state that comes out of a history passes through here, whichever release wrote it. */
export const restored = (stored: RunState): RunState => ({
  ...stored,
  rules: completeRules(stored.rules),
  pending: withFacts(stored.pending),
});

/** This release's code has begun to serve the run. From here on, its defaults hold and no earlier release takes it. */
export function upgraded(state: RunState): RunState {
  const rules = inThisFormat(state.rules);
  const { outageMs = DEFAULT_OUTAGE_MS } = rules.timeouts;
  return { ...state, rules: { ...rules, timeouts: { ...rules.timeouts, outageMs } } };
}

/** For a reader: the state as far as the last checkpoint tells, with the last thing that the model said. */
export function caughtUp(state: RunState, checkpoint: Progress | undefined, text?: string): RunState {
  const { message } = checkpoint ?? state;
  const isSameReply = message?.number === state.message?.number;
  return {
    ...state,
    stopDetails: isSameReply ? state.stopDetails : undefined,
    ...(checkpoint && progressOf(checkpoint)),
    rules: {
      ...state.rules,
      ...checkpoint?.reported,
      limits: message?.limits ?? state.rules.limits,
      pool: message?.pool ?? state.rules.pool,
    },
    text: text ?? (isSameReply ? state.text : ''),
  };
}

export const contextCopied = (state: RunState, context: ContextRef, size = state.size): RunState => ({
  ...state,
  context,
  size,
});

export const indexChecked = (state: RunState, index: Searchable): RunState => ({
  ...state,
  rules: { ...state.rules, ...index },
});

export const endingRecorded = (state: RunState): RunState => ({
  ...state,
  endings: (state.endings ?? 0) + 1,
});

export const worked = (state: RunState, ms: number): RunState => ({
  ...state,
  workingMs: state.workingMs + ms,
});

export const steered = (state: RunState, text: string): RunState => ({
  ...state,
  inbox: [...state.inbox, text],
});

export const steerSigned = (state: RunState, by: string): RunState => ({
  ...state,
  steeredBy: [...new Set(state.steeredBy).add(by)],
});

/** For a reader: what people have said that no request carried. */
export const inboxRecovered = (state: RunState, inbox: string[]): RunState => ({ ...state, inbox });

/** A person's message joins the next request, and overrides the guard. */
export const inboxRead = (state: RunState): RunState => ({
  ...state,
  pending: [...state.pending, ...state.inbox.map((text) => personSays(text, state.rules))],
  inbox: [],
  steeredBy: undefined,
  steering: [...(state.steering ?? []), ...state.inbox],
  guard: NEW_GUARD,
});

/** The state of a closed run, for the execution that takes it up. The limits are new totals, and the ledger goes on. */
export function takenUp(closed: RunState, limits: Partial<RunLimits>): RunState {
  const state = upgraded(closed);
  const rules = { ...state.rules, limits: { ...state.rules.limits, ...limits } };
  const maxTokens = Math.min(state.maxTokens, rules.limits.outputTokens);
  const afresh = { strikes: 0, outage: undefined, losses: undefined, deaths: undefined, stop: undefined };
  const next = { ...carriedState(state), rules, maxTokens, ...afresh, agentDue: true as const };
  // The pool has counted all of this, or will when it closes the last execution's loan.
  next.loan = { base: spent(state.ledger).nano, upTo: 0 };
  // The subagents of an execution that was cut off will never say what they spent.
  next.ledger = { ...state.ledger, lent: undefined };
  next.conversation &&= { ...next.conversation, archived: false };
  next.message &&= { ...next.message, limits: undefined, pool: undefined };
  return next;
}

/** The state that a resume starts from. */
export function resumed(
  state: RunState,
  { status, reason }: Pick<Report, 'status' | 'reason'>,
  limits: Partial<RunLimits>,
  message?: string,
): RunState {
  // Only messages that it has not come to are left.
  if (state.conversation?.between === 'answered') return takenUp(state, limits);
  const next = { ...takenUp(state.conversation ? replyResumed(state) : state, limits) };
  // Resuming a loop stop overrides the guard, as a person's message always does.
  if (reason === 'loop') next.guard = NEW_GUARD;
  // The last verdict stays, for a model that begins again.
  next.unmet &&= { ...next.unmet, turns: [] };
  // In the inbox, a message comes after older ones, and a compaction cannot summarise it away unread.
  if (message !== undefined) next.inbox = [...state.inbox, message];
  else if (!state.paused) {
    const ended = status === 'failed' ? 'failed' : `was ${status}`;
    const note = runnerNote(`The run ${ended}, and a person has resumed it. Go on with the task.`);
    next.pending = [...state.pending, note];
  }
  return next;
}

/** For a resume, which is the one way to change this rule of a run. */
export const outageSet = (state: RunState, outageMs: number): RunState => ({
  ...state,
  rules: { ...state.rules, timeouts: { ...state.rules.timeouts, outageMs } },
});
