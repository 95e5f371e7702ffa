// The budget, the loop guard and the retry table for a hand-written loop. Every state is plain JSON, and
// every function returns a new one. Nothing here loads Temporal.
import type Anthropic from '@anthropic-ai/sdk';
import { modelFault } from '../activities/providers/anthropic/faults';
import { routeTo } from './agent/model-price';
import type { Model } from './agent/models';
import * as options from './agent/options';
import { capabilitiesOf } from './agent/provider';
import { listedPrice, sameModel } from './core/budget/catalogue';
import { chargeFor } from './core/budget/charge';
import { NO_CHARGE } from './core/budget/cost';
import * as ledgers from './core/budget/ledger';
import { mapRates, scaled, type Price, type Prices } from './core/budget/prices';
import { UsageError } from './core/errors';
import { judgeCalls, judgeResults, NEW_GUARD, type Alarm, type Guard } from './core/guard/guard';
import { guarded, observation } from './core/guard/observation';
import type { LoopOptions, LoopRules } from './core/guard/rules';
import { latestRulebook, latestVersion, rulebook } from './core/rulebook';
import { outOfRoom } from './core/run/limits';
import { spendOf, type Spend } from './core/run/report';
import { DEFAULT_LIMITS, type ModelRoute } from './core/run/rules';
import { classify, type ErrorClass } from './core/tools/error-classes';
import { nextRetry, retryTable, type Retries } from './core/tools/retries';
import { contextBound, freshSize } from './core/transcript/context';
import { DEFAULT_BOUNDS, hasUncountable, type Message } from './core/transcript/messages';

export type { Alarm };

export interface Budget {
  route: ModelRoute;
  limit: number;
  ledger: ledgers.Ledger;
  /** The call in flight. */
  held?: ledgers.Amount;
}

export function newBudget({ usd, model, prices }: { usd: number; model: Model; prices?: Prices }): Budget {
  const subject = 'Cannot make the budget';
  // The type is that of `agent.model`, so that an agent's can be passed on.
  if (typeof model !== 'string') throw new UsageError(`${subject}: model must be the id of a Claude model.`);
  const route = routeTo(model, options.parse(options.prices.optional(), prices, subject), subject);
  return { route, limit: options.parse(options.usd, usd, subject), ledger: ledgers.EMPTY_LEDGER };
}

/** The parts of a request that change what its tokens cost. */
interface RateOptions extends Pick<Anthropic.MessageCreateParams, 'cache_control' | 'output_config'> {
  model?: string;
  speed?: string | null;
}

/** A request can ask for dearer rates than the budget's own: another model, fast mode, or the one-hour cache. */
function dearestPrice({ model, price }: ModelRoute, request: RateOptions): Price {
  const base = (request.model && !sameModel(request.model, model) && listedPrice(request.model)) || price;
  const forAnHour = /"ttl":"1h"/.test(JSON.stringify(request));
  const factor = request.speed === 'fast' ? 2 : 1;
  return mapRates(base, (rates) => ({
    ...scaled(rates, factor),
    cacheWrite: (forAnHour ? Math.max(rates.cacheWrite, rates.cacheWrite1h) : rates.cacheWrite) * factor,
  }));
}

/**
 * Reserves the worst case of a request, which must then be sent with the `maxTokens` returned. Without
 * `promptTokens`, such as from `countTokens` with a margin, the prompt is taken at three tokens a byte. That says
 * nothing of a PDF or an uploaded file, so a request with one stops unless it comes with `promptTokens`.
 */
export function reserve(
  budget: Budget,
  request: Pick<Anthropic.MessageCreateParams, 'system' | 'tools' | 'messages' | 'max_tokens'> & RateOptions,
  promptTokens?: number,
): { budget: Budget; maxTokens: number } | { stop: string } {
  const { system, tools, max_tokens: maxTokens } = request;
  // The SDK also has system messages, which are measured like any other.
  const messages = request.messages as Message[];
  const limits = { ...DEFAULT_LIMITS, nano: budget.limit };
  if (promptTokens === undefined && hasUncountable(messages))
    return {
      stop: 'The request has a PDF or a file, whose tokens cannot be told from its size. Count them with countTokens, and pass promptTokens.',
    };
  const prompt = { system, tools, format: request.output_config?.format ?? undefined };
  promptTokens ??= contextBound(freshSize({ prompt, messages }), DEFAULT_BOUNDS.tokensPerByte);
  const held = ledgers.quote(ledgers.remaining(budget.ledger, limits), {
    price: dearestPrice(budget.route, request),
    leastTokens: latestRulebook().budget.usefulOutputTokens,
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
      : modelFault(outcome.error, 0, capabilitiesOf(undefined, budget.route.model)).unbilled && NO_CHARGE;
  return held && charge ? { ...budget, ledger: ledgers.settle(budget.ledger, held, charge) } : budget;
}

export const spend = ({ ledger, limit }: Budget): Spend => spendOf(ledger, limit);

export interface LoopGuard {
  rules: LoopRules;
  state: Guard;
  /** Keeps a stored guard on the thresholds that it began with. */
  version?: number;
}

interface Call {
  name: string;
  input: unknown;
}

export function newLoopGuard(rules: LoopOptions = {}): LoopGuard {
  return {
    rules: options.parse(options.loop, rules, 'Cannot make the loop guard'),
    state: NEW_GUARD,
    version: latestVersion(),
  };
}

/** Judges one turn's calls. A call with an alarm must not run: send the model its message and advice instead. */
export function checkCalls(
  { rules, state, version }: LoopGuard,
  calls: Call[],
): { guard: LoopGuard; alarms: (Alarm | undefined)[] } {
  const book = rulebook(version);
  const { guard, alarms } = judgeCalls(
    state,
    rules,
    book,
    calls.map((call) => guarded(book.guard, call)),
  );
  return { guard: { rules, state: guard, version }, alarms };
}

/**
 * Judges the results of the calls that ran. Add a warning's message and advice to its result. Without `elapsedMs`,
 * a call that asks to wait is taken to have waited. `now` tells a clock in a result from a date in its content.
 */
export function checkResults(
  { rules, state, version }: LoopGuard,
  results: (Call & { text: string; status?: 'ok' | 'no_results' | 'error'; elapsedMs?: number })[],
  now = Date.now(),
): { guard: LoopGuard; alarms: (Alarm | undefined)[] } {
  const book = rulebook(version);
  const period = { from: now, to: now };
  const { guard, alarms } = judgeResults(
    state,
    rules,
    book,
    results.map(({ status = 'ok', text, elapsedMs, ...call }) =>
      observation(book.guard, guarded(book.guard, call), status, text, { elapsedMs, period }),
    ),
  );
  return { guard: { rules, state: guard, version }, alarms };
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
