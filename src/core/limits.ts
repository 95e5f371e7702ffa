import { spent, type Ledger, type Shortfall } from './budget';
import { formatNano, type Nano } from './money';
import { stopped, type Ending } from './report';
import type { RunState } from './state';
import { formatDuration, plural, sizeOf } from './text';

/** A run's limits, in the units that it counts in. */
export interface RunLimits {
  nano: Nano;
  turns: number;
  tokens?: number;
  timeMs: number;
  outputTokens: number;
}

export const DEFAULT_LIMITS: RunLimits = { nano: 1e9, turns: 50, timeMs: 3_600_000, outputTokens: 32_000 };

// Each of these travels in one Temporal payload, which holds 2 MiB.
export const MAX_TASK_BYTES = 1024 * 1024;
export const MAX_PROMPT_BYTES = 1024 * 1024;
export const MAX_REPLY_BYTES = 1024 * 1024;

/** Why a task or a message cannot be sent, if it cannot. */
export function textProblem(what: string, text: unknown, maxBytes: number): string | undefined {
  if (typeof text !== 'string' || text.trim() === '')
    return `The ${what} is blank: say what the agent should do.`;
  if (text.length <= maxBytes && sizeOf(text) <= maxBytes) return undefined;
  return `The ${what} is over the limit of ${maxBytes / 1024} KB: put the material in a file that a tool can read.`;
}

const WRAP_UP_MS = 60_000;

/** With `savingForWrapUp`, less what is kept back for that. */
export function timeLeftMs({ rules: { limits }, workingMs }: RunState, savingForWrapUp: boolean): number {
  return limits.timeMs - workingMs - (savingForWrapUp ? Math.min(WRAP_UP_MS, limits.timeMs / 4) : 0);
}

export function turnsLeft({ rules: { limits }, turns }: RunState, savingForWrapUp: boolean): number {
  return limits.turns - turns - (savingForWrapUp ? 1 : 0);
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
