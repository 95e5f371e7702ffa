import { hold, settle, worstAmount, type Amount, type Ledger } from '../budget/ledger';
import { toNano } from '../budget/money';
import type { Report } from '../run/report';
import type { RunLimits } from '../run/rules';
import { bookOf, routeOf, type RunState } from '../run/state';
import { cut } from '../text';
import type { ToolResult } from '../tools/results';

/** What the parent keeps back, so that it can read the turn's results and answer. */
export function keptByParent(state: RunState, calls: number): Amount {
  const { resultTokens, answerTokens } = bookOf(state).subagents;
  return worstAmount({
    price: routeOf(state).price,
    promptTokens: state.size.bound + calls * resultTokens,
    maxTokens: answerTokens,
  });
}

/** Children that run together share what there is equally, each up to its own limit. */
export function shareOf(room: Amount, kept: Amount, siblings: number, own: RunLimits): Amount {
  return {
    nano: Math.min(own.nano, Math.floor((room.nano - kept.nano) / siblings)),
    tokens: Math.min(own.tokens ?? Infinity, Math.floor((room.tokens - kept.tokens) / siblings)),
  };
}

/** Swaps a child's reservation for what it spent. */
export function settleChild(ledger: Ledger, held: Amount, { spend }: Report): Ledger {
  const {
    usd,
    unconfirmedUsd,
    inputTokens,
    outputTokens: output,
    cacheReadTokens: cacheRead,
    cacheWriteTokens: cacheWrite,
  } = spend;
  const nano = toNano(usd) - toNano(unconfirmedUsd);
  const settled = settle(ledger, held, {
    nano,
    input: inputTokens - cacheRead - cacheWrite,
    cacheRead,
    cacheWrite,
    output,
  });
  // A report does not say how many tokens are unconfirmed, so all that the child had left may be.
  const tokens = unconfirmedUsd > 0 ? Math.max(0, held.tokens - inputTokens - output) : 0;
  return hold(settled, { nano: toNano(unconfirmedUsd), tokens });
}

/** An answer that is to be paged travels whole to the activity that stores it. This is above any reply. */
const MAX_ANSWER_BYTES = 1.25 * 1024 * 1024;

export function childResult(parent: RunState, { status, reason, message, text, output }: Report): ToolResult {
  const { says, subagents } = bookOf(parent);
  const { pageResults, resultBytes } = parent.rules.context;
  const maxBytes = pageResults ? MAX_ANSWER_BYTES : resultBytes;
  if (status === 'answered')
    return { status: 'ok', text: cut(output === undefined ? text : JSON.stringify(output), maxBytes) };
  return {
    status: 'error',
    errorClass: 'unknown',
    text: cut(JSON.stringify({ status, reason, message, text: cut(text, subagents.resultTokens) }), maxBytes),
    advice: says.subagentUnfinished,
  };
}
