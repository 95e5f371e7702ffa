// What can be said of a run. A fact is a code with fields: code decides by those, and only people read its sentence.
import { formatUsd } from '../budget/money';
import type { Try } from '../finishing/shapes';
import type { Act } from '../people/acts';
import { formatDuration, oneLine, plural, sentence, someOf } from '../text';

/** Any fact. The fields of one cannot name `Fact`, which is derived from them. */
type Inner = { code: string };
type Text = { text: string };
type Times = { times: number };

export type Counts = Record<'total' | 'answered' | 'stopped' | 'failed' | 'cancelled' | 'notStarted', number>;

const nextCall = (usd: number) => `the next call could cost ${formatUsd(usd)}.`;

const TO_WAIT = ' To wait for the provider instead, turn timeouts.outage back on, or pass --outage 1h.';
const LOST_IN_FLIGHT = 'Any call in flight counts as fully billed.';

function countsText({ total, answered, stopped, failed, cancelled, notStarted }: Counts): string {
  const rest = Object.entries({ stopped, failed, cancelled, 'not started': notStarted });
  const parts = rest.flatMap(([what, count]) => (count > 0 ? `, ${count} ${what}` : []));
  return `${answered} of ${plural(total, 'item')} answered${parts.join('')}.`;
}

/** How an open run stands. */
const STANDINGS = {
  working: () => 'The agent is working.',
  'no-worker': ({ text }: Text) => text,
  pausing: ({ ms, why }: { ms: number; why: Inner }): string => `waiting ${formatDuration(ms)}: ${say(why)}`,
  'before-retry': ({ label }: { label: string }) => label,
  'before-poll': ({ tool }: { tool: string }) => `poll ${tool}`,
  'behind-suspect': ({ tool }: { tool: string }) => `another call that a crash cut off goes before ${tool}`,
  'waiting-for-person': ({ approve, answer }: { approve?: string; answer?: string }) =>
    `waiting for ${[approve && `approval of ${approve}`, answer && `an answer to ${answer}`].filter(Boolean).join(', and for ')}`,
  'waiting-for-subagents': ({ count }: { count: number }) => `waiting for ${plural(count, 'subagent')}`,
  'waiting-for-pool': ({ pool }: { pool: string }) => `waiting for money from the pool "${pool}"`,
  'waiting-for-job': ({ job }: { job: string }) => `waiting for money from the job "${job}"`,
  'waiting-for-batch': ({ batch, problem }: { batch: string; problem?: string }) =>
    `waiting for batch ${batch}${problem ? ` (${problem})` : ''}`,
  'waiting-for-provider': (f: Text & Record<'model' | 'since' | 'until' | 'errorClass', string>) =>
    `waiting for ${f.model} since ${f.since}, and until ${f.until} at most (${f.errorClass}: ${f.text})`,
};

/** Stops on a limit, or on money that others lend. */
const LIMITS = {
  'out-of-money': (f: Record<'spentUsd' | 'unconfirmedUsd' | 'limitUsd' | 'neededUsd', number>) => {
    const unconfirmed = f.unconfirmedUsd > 0 ? ` (${formatUsd(f.unconfirmedUsd)} unconfirmed)` : '';
    return `${formatUsd(f.spentUsd)} of ${formatUsd(f.limitUsd)} is spent${unconfirmed}, and ${nextCall(f.neededUsd)}`;
  },
  'out-of-tokens': ({ used, limit, needed }: Record<'used' | 'limit' | 'needed', number>) =>
    `${used} of ${limit} tokens are used, and the next call could take ${needed}.`,
  'out-of-turns': ({ limit }: { limit: number }) => `The limit of ${plural(limit, 'turn')} is used up.`,
  'out-of-time': ({ limitMs }: { limitMs: number }) =>
    `The limit of ${formatDuration(limitMs)} of working time is used up.`,
  'wait-too-long': (f: { waitMs: number; leftMs: number; errorClass: string; canWait: boolean }) =>
    `Trying again needs a wait of ${formatDuration(f.waitMs)} (${f.errorClass}), but only ${formatDuration(f.leftMs)} of the time limit is left.${f.canWait ? TO_WAIT : ''}`,
  'pool-short': (f: { pool: string } & Record<'leftUsd' | 'limitUsd' | 'neededUsd', number>) =>
    `The pool "${f.pool}" has ${formatUsd(f.leftUsd)} of ${formatUsd(f.limitUsd)} left, and ${nextCall(f.neededUsd)}`,
  'pool-busy': ({ pool }: { pool: string }) => `The pool "${pool}" still had no money free after 15 minutes.`,
  'pool-missing': ({ pool }: { pool: string }) =>
    `The pool "${pool}" does not exist. Make it with client.setPool(), or with: loopfuse pool set ${pool} --max-usd DOLLARS.`,
  /** Without `leftUsd`, the job has ended. */
  'job-short': ({ job, leftUsd, neededUsd }: { job: string; leftUsd?: number; neededUsd: number }) =>
    `The job "${job}" ${leftUsd === undefined ? 'has ended' : `has ${formatUsd(leftUsd)} left`}, and ${nextCall(neededUsd)}`,
  overbilled: ({ billedUsd, reservedUsd }: { billedUsd: number; reservedUsd: number }) =>
    `A call was billed ${formatUsd(billedUsd)}, above the ${formatUsd(reservedUsd)} reserved for it. Check the prices, and any gateway that changes requests.`,
  braked: ({ run, cause }: { run: string; cause: Inner }): string =>
    `In "${run}", which shares this run's money: ${say(cause)}`,
};

const ENDINGS = {
  answered: () => 'The agent answered.',
  cancelled: () => 'The run was cancelled.',
  interrupted: ({ by }: { by?: string }) => `The reply was stopped by ${by ?? 'a person'}.`,
  loop: ({ text }: Text & { rule: string }) => text,
  'model-refused': () => 'The model refused to go on.',
  'empty-replies': ({ times }: Times) =>
    `The model gave no answer and called no tool, ${times} times in a row.`,
  'written-calls': ({ times }: Times) =>
    `The model gave no usable reply in ${times} tries. The last wrote a tool call as text, which runs nothing.`,
  'oversized-replies': ({ times }: Times) =>
    `The model's reply was over the limit of 1 MB, ${times} times in a row.`,
  'cut-off-replies': ({ times, tokens }: Times & { tokens: number }) =>
    `The reply was cut off ${times} times, last at the limit of ${tokens} output tokens.`,
  'unfit-replies': ({ times }: Times) => `The model could not fit its reply to the schema in ${times} tries.`,
  'unfit-answers': ({ times }: Times) =>
    `The answer did not fit the output schema, even after the model was asked ${times} times to correct it.`,
  'not-done': ({ times, text }: Times & Text) =>
    `${times} answers failed the check. The last time, it said: ${sentence(text)}`,
  'out-of-context': () =>
    "The conversation does not fit the model's context, even when compacted. Shorten the task or the tools' results.",
  'provider-timeouts': ({ times }: Times) => `The API timed out ${times} times in a row.`,
  'unknown-stop-reason': ({ stopReason }: { stopReason: string }) =>
    `The API gave an unknown stop reason, "${stopReason}".`,
  'provider-failed': (f: Text & { tries: number; canWait: boolean }) =>
    `The model call failed on try ${f.tries}: ${f.canWait ? sentence(f.text) + TO_WAIT : f.text}`,
  'provider-down': ({ ms, text }: Text & { ms: number }) =>
    `The provider was still failing after ${formatDuration(ms)}: ${sentence(text)} Resume the run when it is back, or raise timeouts.outage.`,
  'outage-too-costly': ({ text, calls, lostUsd }: Partial<Text> & { calls: number; lostUsd: number }) =>
    `The provider keeps failing${text ? `: ${sentence(text)}` : '.'} ${plural(calls, 'failed call')} may have been billed ${formatUsd(lostUsd)}, and an outage may cost no more. Resume the run when it is back.`,
  'wrong-address': ({ origin, provider, text }: Text & { origin: string; provider?: string }) =>
    `Nothing has answered at ${origin}: ${sentence(text)} Check ${provider ? `the base URL of ${provider}` : "ANTHROPIC_BASE_URL, or your client's baseURL"}.`,
  'too-many-effects': ({ most }: { most: number }) =>
    `The run has made ${most} calls that must not be repeated, which is the most that it can keep track of. Give the rest of the work to a new run.`,
  /** The text is that of the check that refused an input, an agent or a file. */
  invalid: ({ text }: Text) => text,
  'setup-failed': ({ text }: Text) => text,
  'misshapen-input': () => 'The input must be like { "agent": "support", "task": "..." }.',
  'copied-state': () =>
    'This input is the saved state of another run, and starting from it would repeat paid work. Resume that run, or start a new one with { "agent": "...", "task": "..." }.',
  'used-id': ({ id }: { id: string }) =>
    `The id "${id}" belongs to an earlier run, so nothing was started or billed. Resume that run, or choose another id.`,
  reset: () =>
    'The workflow was reset or retried, which would rewind its spend, so it made no call. Resume the run instead.',
  terminated: () => `The workflow was terminated. ${LOST_IN_FLIGHT}`,
  'timed-out': () => `The workflow met a Temporal timeout. ${LOST_IN_FLIGHT}`,
  'workflow-failed': ({ text }: Text) => `The workflow failed: ${text}`,
  'unexpected-error': ({ text }: Text) => `The run hit an unexpected error: ${text}`,
};

type Counted = { counts: Counts };

const JOBS = {
  'job-counts': ({ counts }: Counted) => countsText(counts),
  'job-cancelled': ({ counts, by }: Counted & { by?: string }) =>
    `The job was cancelled${by ? ` by ${by}` : ''}. ${countsText(counts)}`,
  'job-halted': ({ cause, counts }: Partial<Counted> & { cause: Inner }): string =>
    counts ? `${say(cause)} ${countsText(counts)}` : say(cause),
  'job-braked': ({ run, cause }: { run: string; cause: Inner }): string => `In "${run}": ${say(cause)}`,
  'job-failing': (f: Counted & Times & Text & { status: string }) =>
    `${f.times} items in a row ${f.status} the same way, so no more were started. The last said: ${sentence(f.text)} ${countsText(f.counts)}`,
  'job-out-of-money': ({ spentUsd, limitUsd, counts }: Counted & { spentUsd: number; limitUsd: number }) =>
    `The job's money ran short: ${formatUsd(spentUsd)} of ${formatUsd(limitUsd)} is spent, and what is left cannot cover the other items. ${countsText(counts)}`,
  'job-cannot-start': ({ text }: Text) => `The job could not start its items: ${text}`,
  'job-closed': ({ as, hasOpenItems, counts }: Counted & { as: string; hasOpenItems: boolean }) => {
    const how = {
      reset: 'was reset, which would rewind its spend, so it started nothing more',
      terminated: 'was terminated',
    }[as];
    const open = hasOpenItems ? ' The items at work go on, within what they were lent.' : '';
    return `The job ${how ?? `closed as ${as}`}.${open} ${countsText(counts)}`;
  },
  'item-not-started': () => 'Not started yet.',
  'item-unpaid': () => "Not started: the job's money ran short.",
  'item-after-budget-stop': () => 'Not started: the job had stopped on a budget.',
  'item-after-end': ({ status }: { status: string }) => `Not started: the job had ended as ${status}.`,
  'item-deleted': () => "Temporal's retention has deleted this item's run.",
  'item-not-resumable': () =>
    "Temporal's retention has deleted this item's run, and starting it afresh could repeat its side effects.",
};

export const PAST = { approve: 'approved', deny: 'denied', answer: 'answered' } as const;

interface Decision {
  verdict: keyof typeof PAST;
  by?: string;
  /** The new arguments, as JSON. */
  edit?: string;
}

export const decisionText = ({ verdict, by, edit }: Decision): string =>
  `${PAST[verdict]}${by ? ` by ${by}` : ''}${edit ? `, with the arguments changed to ${edit}` : ''}`;

type Changes = { model?: string; added: string[]; removed: string[] };

function changesText({ model, added, removed }: Changes): string {
  const tools = Object.entries({ added, removed }).filter(([, names]) => names.length > 0);
  const parts = [
    model && `the model is now ${model}`,
    ...tools.map(([how, names]) => `${how} ${someOf(names)}`),
  ];
  return parts.some(Boolean) ? `: ${parts.filter(Boolean).join('; ')}` : '';
}

const modelOfTry = ({ model, effort }: Pick<Try, 'model' | 'effort'>) =>
  effort ? `${model} at ${effort} effort` : model;

export const tryText = (made: Try): string =>
  `${modelOfTry(made)} (${plural(made.turns, 'turn')}, ${formatUsd(made.usd)}${made.reason ? `, ended as ${made.reason}` : ''})`;

/** Lines of the step log. */
const STEPS = {
  replied: ({ stopReason }: { stopReason: string }) => stopReason,
  calls: ({ tools }: { tools: string[] }) => `calls ${tools.join(', ')}`,
  result: ({ status }: { status: string }) => status,
  /** What a tool or the provider said of its failure. The step has its class. */
  error: ({ text }: Text) => text,
  warning: ({ text }: Text & { rule: string }) => text,
  'setup-warning': ({ text }: Text) => text,
  'empty-reply': () => 'empty reply',
  'written-call': () => 'a tool call written as text',
  'unfit-reply': () => 'reply did not fit the schema',
  'oversized-reply': () => 'reply over 1 MB',
  'cut-off-reply': ({ tokens }: { tokens: number }) => `cut off at ${tokens} tokens`,
  'provider-timeout': () => 'the API timed out',
  'provider-back': ({ ms }: { ms: number }) => `the provider is back, after ${formatDuration(ms)}`,
  'unfit-answer': ({ text }: Text) => `the answer does not fit: ${text}`,
  'check-passed': () => 'the answer passed the check',
  'check-failed': ({ text }: Text) => `the answer failed the check: ${text}`,
  escalated: ({ last, ...next }: Pick<Try, 'model' | 'effort'> & { last: Try }) =>
    `${modelOfTry(next)} takes over from ${tryText(last)}`,
  'first-model': ({ model }: { model: string }) => `back on ${model} for this message`,
  'not-escalated': ({ model, cause }: { model: string; cause: Inner }): string =>
    `It did not escalate to ${model}. ${say(cause)}`,
  'try-too-dear': ({ limit, usd, tokens }: { limit: 'budget' | 'tokens'; usd: number; tokens: number }) =>
    limit === 'budget'
      ? `A useful try could cost ${formatUsd(usd)}, which is more money than is left.`
      : `A useful try could take ${tokens} tokens, which is more than are left.`,
  'fell-back': ({ model, after }: { model: string; after: 'overload' | 'refusal' }) =>
    `${model} takes over after ${after === 'refusal' ? 'a refusal' : after}`,
  compacted: ({ forBudget }: { forBudget?: true }) =>
    `compacted the context${forBudget ? ' to fit the budget' : ''}`,
  'no-summary': ({ stopReason }: { stopReason: string }) => `no summary (${stopReason})`,
  'wrapped-up': () => 'wrapped up',
  'cache-misses': ({ text }: Text & { cause: string }) => `the cache keeps missing: ${text}`,
  'files-left-out': ({ text }: Text) => `left out what tools attached: ${text}`,
  'message-read': ({ number }: { number?: number }) => `read message ${number}`,
  'message-replaced': ({ messageId, isUncut }: { messageId: string; isUncut?: true }) =>
    `replaced the message "${messageId}" and all after it` +
    (isUncut ? ', which the model still sees: that part of the history is gone' : ''),
  'agent-changed': (changes: Changes) => `the agent changed${changesText(changes)}`,
  'tools-changed': (changes: Changes) => `an MCP server's tools changed${changesText(changes)}`,
  'agent-kept': ({ text }: Text) => `goes on with the agent as it was: ${text}`,
  steered: ({ by }: { by?: string }) => `steered by ${by ?? 'a person'}`,
  act: ({ did, by }: Act) => `${did} by ${by}`,
  'steer-unread': ({ text }: Text) => `ended before the model replied to the steer: ${text}`,
  'answer-stands': ({ cause }: { cause: Inner }): string => `the answer stands. ${say(cause)}`,
  decided: (decision: Decision & { call: string }) => `${decision.call} ${decisionText(decision)}`,
  withdrawn: ({ tool }: { tool: string }) => `${tool} withdrawn by a new message`,
  'hook-failed': ({ hook, text }: Text & { hook: string }) => `the hook ${hook} ${text}`,
  'unknown-signal': ({ signal, known }: { signal: string; known: string[] }) =>
    `ignored "${signal}": a run takes only the signals ${someOf(known)}`,
  'ignored-decision': ({ verdict, text }: Text & { verdict: string }) => `ignored "${verdict}": ${text}`,
  'ignored-edit': ({ call, text }: Text & { call: string }) => `ignored an edit of ${call}: ${text}`,
  'ignored-resume': ({ why }: { why: 'unreadable' | 'not-ended' }) =>
    why === 'unreadable'
      ? 'ignored a resume: its input cannot be read. Send it with none, or use client.resume.'
      : 'ignored a resume: it is only for a conversation whose latest reply stopped or failed.',
  'not-archived': ({ text }: Text) => `could not archive the history, and will try again: ${text}`,
  'idle-too-long': ({ idleMs }: { idleMs: number }) =>
    `closed after ${formatDuration(idleMs)} with no message (timeouts.conversation)`,
  'ignored-stop': () => 'ignored a stop: only a conversation has replies to stop. Cancel the run to end it.',
  'ignored-steer': ({ text }: Text) => `ignored a steer: ${text}`,
  'ignored-message': ({ cause }: { cause: Inner }): string => `ignored a message: ${say(cause)}`,
};

/** Why a message was turned away. */
const REFUSALS = {
  'other-vars': () => 'The conversation has other vars, and cannot change hands. Use another id.',
  'no-such-message': ({ messageId }: { messageId: string }) =>
    `It has no message "${messageId}" to replace. That was never sent, or went when an earlier one was replaced.`,
  'backlog-full': () =>
    'Too many messages are waiting for an answer. Wait for it, or raise the limit that stopped it.',
  'unknown-key': ({ key }: { key: string }) => `It has a key that this worker does not know, "${key}".`,
  'takes-no-messages': ({ as }: { as: 'subagent' | 'item' }) =>
    `${as === 'item' ? 'An item of a job' : 'A subagent'} takes no messages.`,
  'reply-gone': ({ id, messageId }: { id: string; messageId: string }) =>
    `The conversation "${id}" has already taken the message "${messageId}", and its reply is no longer stored.`,
};

export const SENTENCES = { ...STANDINGS, ...LIMITS, ...ENDINGS, ...JOBS, ...STEPS, ...REFUSALS };

type Sentences = typeof SENTENCES;
type FieldsOf<Say> = Say extends (fields: infer Fields) => string ? Fields : never;

export type Code = keyof Sentences;

/** What an earlier release stored as a sentence alone. It has a code only where something decides by that. */
interface Recorded {
  code: 'other' | 'pool-short' | 'pool-missing' | 'job-short' | 'job-out-of-money' | 'provider-failed';
  recorded: string;
  canWait?: boolean;
}

export type Fact = { [Each in Code]: { code: Each } & FieldsOf<Sentences[Each]> }[Code] | Recorded;

/** A later release may have a code that this one lacks. */
export function say(fact: Inner & Partial<Pick<Recorded, 'recorded'>>): string {
  const sentenceOf = SENTENCES[fact.code as Code] as ((fields: object) => string) | undefined;
  return fact.recorded ?? sentenceOf?.(fact) ?? fact.code;
}

/** The same fact with its texts and lists cut short, for where many are stored. */
export function brief<Some extends Inner>(fact: Some, length: number): Some {
  const short = (value: unknown): unknown => {
    if (typeof value === 'string') return oneLine(value, length);
    if (Array.isArray(value)) return value.slice(0, length / 3).map(short);
    return typeof value === 'object' && value ? brief(value as Inner, length) : value;
  };
  return Object.fromEntries(Object.entries(fact).map(([name, value]) => [name, short(value)])) as Some;
}

/** What stopped a job, which is often what stopped one of its items. */
export const causeOf = (fact: Fact): Fact => (fact.code === 'job-halted' ? (fact.cause as Fact) : fact);
