import { remaining, spent, type Amount, type Ledger, type Shortfall } from '../budget/ledger';
import { formatNano, type Nano } from '../budget/money';
import { formatDuration, plural, textFault } from '../text';
import { stopped, type Ending } from './report';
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
  return stopped('time', `The limit of ${formatDuration(timeMs)} of working time is used up.`);
}

export function outOfTurns({ turns }: RunLimits): Ending {
  return stopped('turns', `The limit of ${plural(turns, 'turn')} is used up.`);
}

/** A stop on dollars or tokens that shows the sum. */
export function outOfRoom(ledger: Ledger, limits: RunLimits, { limit, needed }: Shortfall): Ending {
  const { nano, tokens } = spent(ledger);
  if (limit === 'tokens') {
    return stopped(
      limit,
      `${tokens} of ${limits.tokens} tokens are used, and the next call could take ${needed.tokens}.`,
    );
  }
  const unconfirmed =
    ledger.unconfirmed.nano > 0 ? ` (${formatNano(ledger.unconfirmed.nano)} unconfirmed)` : '';
  const sum = `${formatNano(nano)} of ${formatNano(limits.nano)} is spent${unconfirmed}`;
  return stopped(limit, `${sum}, and the next call could cost ${formatNano(needed.nano)}.`);
}

/** A call that cost more than its worst case means that no other reservation can be trusted either. */
export const overbilled = (billed: Nano, reserved: Nano): Ending =>
  stopped(
    'budget',
    `A call was billed ${formatNano(billed)}, above the ${formatNano(reserved)} reserved for it. ` +
      'Check the prices, and any gateway that changes requests.',
  );

/** Limit by limit, the lower of the two. */
export function lowerLimits(limits: RunLimits, others: Partial<RunLimits>): RunLimits {
  const names = Object.keys(others) as (keyof RunLimits)[];
  return {
    ...limits,
    ...Object.fromEntries(names.map((name) => [name, Math.min(others[name]!, limits[name] ?? Infinity)])),
  };
}
