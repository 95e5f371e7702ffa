import { remaining, spent, type Amount, type Ledger, type Shortfall } from '../budget/ledger';
import { toUsd, type Nano } from '../budget/money';
import type { Diagnosis } from '../guard/diagnosis';
import { formatDuration, textFault } from '../text';
import { causeOf } from './facts';
import type { Limits } from './input';
import { stopped, type Ending, type Said } from './report';
import type { RunLimits } from './rules';
import { bookOf, type RunState } from './state';

// Each of these travels in one Temporal payload, which holds 2 MiB.
export const MAX_TASK_BYTES = 1024 * 1024;
export const MAX_PROMPT_BYTES = 1024 * 1024;
export const MAX_REPLY_BYTES = 1024 * 1024;

/** The same as `textFault`, as a sentence for a person. */
export function textProblem(what: string, text: unknown, maxBytes: number): string | undefined {
  const problems = {
    blank: `The ${what} is blank: say what the agent should do.`,
    'too-large': `The ${what} is over the limit of ${maxBytes / 1024} KB: put the material in a file that a tool can read.`,
  };
  const fault = textFault(text, maxBytes);
  return fault && problems[fault];
}

/** With `savingForWrapUp`, less what is kept back for that. */
export function timeLeftMs(state: RunState, savingForWrapUp: boolean): number {
  const { timeMs } = state.rules.limits;
  const kept = savingForWrapUp ? Math.min(bookOf(state).budget.wrapUp.ms, timeMs / 4) : 0;
  return timeMs - (state.workingMs - (state.message?.workingMs ?? 0)) - kept;
}

/** What the run's own limits have left. */
export const ownRoom = ({ ledger, rules }: RunState): Amount => remaining(ledger, rules.limits);

/** What a pool has lent the run, and it has not spent. */
export const loanRoom = ({ loan, ledger }: RunState): Nano => Math.max(0, loan.upTo - spent(ledger).nano);

/** What a job has lent the run, and it has not spent. */
export const jobRoom = ({ job, ledger }: RunState): Nano =>
  job ? Math.max(0, job.upTo - spent(ledger).nano) : Infinity;

/** What the run's own limits and its job allow. */
export function roomInJob(state: RunState): Amount {
  const { nano, tokens } = ownRoom(state);
  return { nano: Math.min(nano, jobRoom(state)), tokens };
}

/** What the run may spend now, which a loan can make less than its own limits allow. */
export function roomOf(state: RunState): Amount {
  const { nano, tokens } = roomInJob(state);
  return { nano: state.rules.pool === undefined ? nano : Math.min(nano, loanRoom(state)), tokens };
}

/** In a conversation, turns and time count for each message. */
export function turnsLeft({ rules: { limits }, turns, message }: RunState, savingForWrapUp: boolean): number {
  return limits.turns - (turns - (message?.turns ?? 0)) - (savingForWrapUp ? 1 : 0);
}

export function outOfTime({ timeMs }: RunLimits): Ending {
  return stopped('time', { code: 'out-of-time', limitMs: timeMs });
}

export function outOfTurns({ turns }: RunLimits): Ending {
  return stopped('turns', { code: 'out-of-turns', limit: turns });
}

/** A stop on dollars or tokens that shows the sum. */
export function outOfRoom(ledger: Ledger, limits: RunLimits, { limit, needed }: Shortfall): Ending {
  const { nano, tokens } = spent(ledger);
  if (limit === 'tokens')
    return stopped(limit, {
      code: 'out-of-tokens',
      used: tokens,
      limit: limits.tokens!,
      needed: needed.tokens,
    });
  return stopped(limit, {
    code: 'out-of-money',
    spentUsd: toUsd(nano),
    unconfirmedUsd: toUsd(ledger.unconfirmed.nano),
    limitUsd: toUsd(limits.nano),
    neededUsd: toUsd(needed.nano),
  });
}

/** A call that cost more than its worst case means that no other reservation can be trusted either. */
export const overbilled = (billed: Nano, reserved: Nano): Ending =>
  stopped('budget', { code: 'overbilled', billedUsd: toUsd(billed), reservedUsd: toUsd(reserved) });

/** A stop on a pool has the reason `budget`, but a higher limit for the run would not help it. */
export const isPoolStop = ({ fact }: Pick<Said, 'fact'>): boolean =>
  ['pool-short', 'pool-busy', 'pool-missing'].includes(causeOf(fact).code);

/** Where a lender ran short, gives the fix that lets the run go on. A cause that explains where the money went stays. */
export function withLendersFix(diagnosis: Diagnosis, stop: Said, pool?: string): Diagnosis {
  const raise = `(loopfuse pool set ${pool} --max-usd DOLLARS) and resume the run, or resume it with another pool.`;
  const told = (summary: string, fix: string) =>
    diagnosis.cause === 'none'
      ? { ...diagnosis, summary, fix }
      : { ...diagnosis, fix: `${diagnosis.fix} ${fix}` };
  if (stop.fact.code === 'pool-missing') return told(`There is no pool "${pool}".`, `Make the pool ${raise}`);
  if (isPoolStop(stop))
    return told(
      `The pool "${pool}" ran short. The run's own limit did not stop it.`,
      `Raise the pool's limit ${raise}`,
    );
  if (stop.fact.code !== 'job-short') return diagnosis;
  return told(
    "The job had no more for this item. The item's own limit did not stop it.",
    'Resume the job, with a higher total if its money is spent.',
  );
}

/** Limit by limit, the lower of the two. */
export function lowerLimits(limits: RunLimits, others: Partial<RunLimits>): RunLimits {
  const names = Object.keys(others) as (keyof RunLimits)[];
  return {
    ...limits,
    ...Object.fromEntries(names.map((name) => [name, Math.min(others[name]!, limits[name] ?? Infinity)])),
  };
}

export interface HistorySize {
  events: number;
  bytes: number;
}

const ROLLOVER_BYTES = 8 * 1024 * 1024;
/** A conversation puts a rollover off until the copy of its context adds no more than this part to what it stores. */
const COPY_SHARE = 1 / 8;
const LONGEST_PUT_OFF = { times: 5, events: 30_000 };

/**
 * Whether a history has grown enough since `first` to start a new one. Temporal's own suggestion would not do: it
 * counts the copied context, so a large one would roll over at every turn.
 */
export function rolloverDue(
  { rules, size, message }: RunState,
  first: HistorySize,
  now: HistorySize,
): boolean {
  const [events, bytes] = [now.events - first.events, now.bytes - first.bytes];
  const { rolloverEvents } = rules.context;
  if (bytes >= Math.max(ROLLOVER_BYTES, first.bytes)) return true;
  const putOff = message !== undefined && size.bytes > bytes * COPY_SHARE;
  const most = putOff
    ? Math.min(rolloverEvents * LONGEST_PUT_OFF.times, LONGEST_PUT_OFF.events)
    : rolloverEvents;
  return events >= most;
}

/** Why a resume would only stop again, and the limit to raise. */
export function wouldStopAgain(state: RunState): { why: string; limit: keyof Limits } | undefined {
  const { ledger, rules, message, needed = { nano: 0, tokens: 1 } } = state;
  const [turns, workingMs] = [
    state.turns - (message?.turns ?? 0),
    state.workingMs - (message?.workingMs ?? 0),
  ];
  const { limits, wrapUp } = rules;
  const raises = (limit: 'nano' | 'tokens') =>
    state.conversation?.waiting.some((sent) => (sent.limits?.[limit] ?? 0) > (limits[limit] ?? Infinity));
  if (raises('nano') || raises('tokens')) return undefined;
  const room = ownRoom(state);
  if (room.nano < needed.nano)
    return { why: outOfRoom(ledger, limits, { limit: 'budget', needed }).message, limit: 'usd' };
  if (room.tokens < needed.tokens)
    return { why: outOfRoom(ledger, limits, { limit: 'tokens', needed }).message, limit: 'tokens' };
  // The next message has turns and time of its own.
  if (state.conversation?.between) return undefined;
  if (turnsLeft(state, wrapUp) <= 0)
    return { why: `${turns} of ${limits.turns} turns are used.`, limit: 'turns' };
  if (timeLeftMs(state, wrapUp) > 0) return undefined;
  return { why: `${formatDuration(workingMs)} of ${formatDuration(limits.timeMs)} are used.`, limit: 'time' };
}
