import { invariant } from '../errors';
import { addCharges, NO_CHARGE, promptTokensOf, worstCase, type Charge } from './cost';
import type { Nano } from './money';
import type { Price } from './prices';

export interface Amount {
  nano: Nano;
  tokens: number;
}

/**
 * A reservation counts as spent, unconfirmed, from the moment that it is made until it is settled. So a
 * ledger is never below the bill, whenever it is read and whatever happens next.
 */
export interface Ledger {
  billed: Charge;
  unconfirmed: Amount;
  /** The part of `unconfirmed` that is held for subagents at work. */
  lent?: Nano;
}

export interface Reservation extends Amount {
  maxTokens: number;
  /** The limit that left no room for the `max_tokens` that was wanted. */
  loweredBy?: Shortfall['limit'];
  /** It was a loan from a pool or a job that left no room, and not the run's own limit. */
  byLoan?: boolean;
  /** `max_tokens` was lowered to risk less on a provider that is failing. */
  isCautious?: boolean;
}

export interface Shortfall {
  limit: 'budget' | 'tokens';
  /** What the smallest useful call could take. */
  needed: Amount;
  byLoan?: boolean;
}

export interface PlannedCall {
  price: Price;
  /** An upper bound on the prompt. */
  promptTokens: number;
  maxTokens: number;
  /** `max_tokens` is never lowered below this. */
  leastTokens: number;
  /** Leave this much after the call, for a wrap-up. */
  thenWrapUp?: { newTokens: number; outputTokens: number };
}

export const EMPTY_LEDGER: Ledger = { billed: NO_CHARGE, unconfirmed: { nano: 0, tokens: 0 } };

export function spent({ billed, unconfirmed }: Ledger): Amount {
  return {
    nano: billed.nano + unconfirmed.nano,
    tokens: promptTokensOf(billed) + billed.output + unconfirmed.tokens,
  };
}

export function remaining(ledger: Ledger, limits: { nano: Nano; tokens?: number }): Amount {
  const { nano, tokens } = spent(ledger);
  return { nano: limits.nano - nano, tokens: (limits.tokens ?? Infinity) - tokens };
}

export function worstAmount({
  price,
  promptTokens,
  maxTokens,
}: Pick<PlannedCall, 'price' | 'promptTokens' | 'maxTokens'>): Amount {
  return { nano: worstCase(price, promptTokens, maxTokens), tokens: promptTokens + maxTokens };
}

/** The room that a call needs: its own worst case, and that of any wrap-up after it. */
export function roomFor(call: PlannedCall): Amount {
  const own = worstAmount(call);
  if (!call.thenWrapUp) return own;
  const next = worstAmount({
    ...call,
    promptTokens: own.tokens + call.thenWrapUp.newTokens,
    maxTokens: call.thenWrapUp.outputTokens,
  });
  return { nano: own.nano + next.nano, tokens: own.tokens + next.tokens };
}

/** The reservation for a call, with `max_tokens` lowered as far as `room` demands. */
export function quote(room: Amount, call: PlannedCall): Reservation | Shortfall {
  const needed = (maxTokens: number) => roomFor({ ...call, maxTokens });
  const exceeds = (maxTokens: number): Shortfall['limit'] | undefined => {
    const { nano, tokens } = needed(maxTokens);
    return nano > room.nano ? 'budget' : tokens > room.tokens ? 'tokens' : undefined;
  };

  let fits = Math.min(call.leastTokens, call.maxTokens);
  const limit = exceeds(fits);
  if (limit) return { limit, needed: needed(fits) };
  let tooMany = call.maxTokens + 1;
  while (tooMany - fits > 1) {
    const middle = Math.floor((fits + tooMany) / 2);
    if (exceeds(middle)) tooMany = middle;
    else fits = middle;
  }
  return {
    ...worstAmount({ ...call, maxTokens: fits }),
    maxTokens: fits,
    loweredBy: fits < call.maxTokens ? exceeds(tooMany) : undefined,
  };
}

export function hold(ledger: Ledger, { nano, tokens }: Amount): Ledger {
  const { unconfirmed } = ledger;
  invariant(Number.isInteger(nano), 'money is whole nano-dollars');
  invariant(unconfirmed.nano + nano >= 0, 'only what was reserved is released');
  return { ...ledger, unconfirmed: { nano: unconfirmed.nano + nano, tokens: unconfirmed.tokens + tokens } };
}

/** Marks more of what is held as lent to subagents, or less. */
export const lend = (ledger: Ledger, nano: Nano): Ledger => ({
  ...ledger,
  lent: Math.max(0, (ledger.lent ?? 0) + nano) || undefined,
});

/** Swaps a reservation for what was really billed. A call whose bill is unknown is never settled. */
export function settle(ledger: Ledger, held: Amount, charge: Charge): Ledger {
  invariant(
    Number.isInteger(charge.nano) && charge.nano >= 0,
    'a charge is whole nano-dollars, and no credit',
  );
  const released = hold(ledger, { nano: -held.nano, tokens: -held.tokens });
  return { ...released, billed: addCharges(ledger.billed, charge) };
}

/** Keeps the reservation of a call whose bill is unknown, and more if its stream reported a longer prompt. */
export function writeOff(ledger: Ledger, held: Reservation, price: Price, promptTokens: number): Ledger {
  const worst = worstAmount({ price, promptTokens, maxTokens: held.maxTokens });
  return worst.tokens > held.tokens ? hold(settle(ledger, held, NO_CHARGE), worst) : ledger;
}
