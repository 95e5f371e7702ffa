// The budget, the loop guard and the retry table for a hand-written loop. Every state is plain JSON, and
// every function returns a new one. Nothing here loads Temporal.
import type Anthropic from '@anthropic-ai/sdk';
import * as ledgers from './core/budget';
import { freshSize } from './core/context';
import { chargeFor, NO_CHARGE } from './core/cost';
import { classify, type ErrorClass } from './core/errors';
import { admit, NEW_GUARD, observe, type Alarm, type Guard } from './core/guard';
import type { LoopOptions, LoopRules } from './core/guard-rules';
import { DEFAULT_LIMITS, outOfRoom } from './core/limits';
import { modelFault } from './core/model-faults';
import { guarded, observation } from './core/observation';
import type { Prices } from './core/prices';
import { spendOf, type Spend } from './core/report';
import { nextRetry, retryTable, type Retries } from './core/retries';
import type { ModelRoute } from './core/state';
import { routeTo } from './model-price';
import * as options from './options';

export type { Alarm };

export interface Budget {
  route: ModelRoute;
  limit: number;
  ledger: ledgers.Ledger;
  /** The call in flight. */
  held?: ledgers.Amount;
}

export function newBudget({ usd, model, prices }: { usd: number; model: string; prices?: Prices }): Budget {
  const subject = 'Cannot make the budget';
  const route = routeTo(model, options.parse(options.prices.optional(), prices, subject), subject);
  return { route, limit: options.parse(options.usd, usd, subject), ledger: ledgers.EMPTY_LEDGER };
}

/**
 * Reserves the worst case of a request, which must then be sent with the `maxTokens` returned. Without
 * `promptTokens`, such as from `countTokens` with a margin, the prompt is taken at one token a byte.
 */
export function reserve(
  budget: Budget,
  request: Pick<Anthropic.MessageCreateParams, 'system' | 'tools' | 'messages' | 'max_tokens'>,
  promptTokens?: number,
): { budget: Budget; maxTokens: number } | { stop: string } {
  const { system, tools, messages, max_tokens: maxTokens } = request;
  const limits = { ...DEFAULT_LIMITS, nano: budget.limit };
  promptTokens ??= freshSize({ prompt: { system, tools }, messages }).bound;
  const held = ledgers.quote(ledgers.remaining(budget.ledger, limits), {
    price: budget.route.price,
    promptTokens,
    maxTokens,
  });
  if ('limit' in held) return { stop: outOfRoom(budget.ledger, limits, held).message };
  return {
    budget: { ...budget, ledger: ledgers.hold(budget.ledger, held), held },
    maxTokens: held.maxTokens,
  };
}

/** Settles the call in flight. One whose bill is unknown stays charged in full. */
export function settle(
  { held, ...budget }: Budget,
  outcome: { reply: Pick<Anthropic.Message, 'model' | 'usage'> } | { error: unknown },
): Budget {
  const charge =
    'reply' in outcome
      ? chargeFor(outcome.reply, budget.route)
      : modelFault(outcome.error, 0).unbilled && NO_CHARGE;
  return held && charge ? { ...budget, ledger: ledgers.settle(budget.ledger, held, charge) } : budget;
}

export const spend = ({ ledger, limit }: Budget): Spend => spendOf(ledger, limit);

export interface LoopGuard {
  rules: LoopRules;
  state: Guard;
}

interface Call {
  name: string;
  input: unknown;
}

export function newLoopGuard(rules: LoopOptions = {}): LoopGuard {
  return { rules: options.parse(options.loop, rules, 'Cannot make the loop guard'), state: NEW_GUARD };
}

/** Judges one turn's calls. A call with an alarm must not run: send the model its message and advice instead. */
export function checkCalls(
  { rules, state }: LoopGuard,
  calls: Call[],
): { guard: LoopGuard; alarms: (Alarm | undefined)[] } {
  const { guard, alarms } = admit(state, rules, calls.map(guarded));
  return { guard: { rules, state: guard }, alarms };
}

/** Judges the results of the calls that ran. Add a warning's message and advice to its result. */
export function checkResults(
  { rules, state }: LoopGuard,
  results: (Call & { text: string; status?: 'ok' | 'no_results' | 'error' })[],
): { guard: LoopGuard; alarms: (Alarm | undefined)[] } {
  const { guard, alarms } = observe(
    state,
    rules,
    results.map((each) => observation(guarded(each), each.status ?? 'ok', each.text)),
  );
  return { guard: { rules, state: guard }, alarms };
}

interface RetryOptions {
  /** Whose error it is. A model's error with no status is a broken stream, and a tool's is a bug. Default `model`. */
  from?: 'model' | 'tool';
  retries?: Retries;
  now?: number;
  jitter?: number;
}

/** How long to wait before trying again, or no `waitMs` to give up. Pass `used` back with the call's next error. */
export function retryFor(
  error: unknown,
  used: Retries = {},
  { from = 'model', retries, now = Date.now(), jitter = Math.random() }: RetryOptions = {},
): { errorClass: ErrorClass; waitMs?: number; used: Retries } {
  const fault = from === 'model' ? modelFault(error, now) : classify(error, now);
  const retry = nextRetry(retryTable(retries), used, fault, jitter);
  return { errorClass: fault.errorClass, waitMs: retry?.waitMs, used: retry?.used ?? used };
}
