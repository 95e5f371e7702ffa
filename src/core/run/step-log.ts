// Every step is written into the history. Without its field names it is a third of the size.
import type { Step } from './report';

export type PackedStep = [
  time: number,
  kind: Step['kind'],
  turn: number,
  tool: string | null,
  resultHash: string | null,
  toolCalls: number,
  errorClass: Step['error_class'],
  decision: Step['decision'],
  message: string,
  spend: [
    usd: number,
    unconfirmed: number,
    limit: number,
    input: number,
    output: number,
    read: number,
    written: number,
  ],
];

export function pack(step: Step): PackedStep {
  const {
    time,
    kind,
    loop_iteration,
    last_tool,
    last_result_hash,
    tool_calls_count,
    error_class,
    decision,
    message,
    spend: s,
  } = step;
  const spend: PackedStep[9] = [
    s.usd,
    s.unconfirmedUsd,
    s.limitUsd,
    s.inputTokens,
    s.outputTokens,
    s.cacheReadTokens,
    s.cacheWriteTokens,
  ];
  return [
    Date.parse(time),
    kind,
    loop_iteration,
    last_tool,
    last_result_hash,
    tool_calls_count,
    error_class,
    decision,
    message,
    spend,
  ];
}

export function unpack(packed: PackedStep): Step {
  const [
    at,
    kind,
    loop_iteration,
    last_tool,
    last_result_hash,
    tool_calls_count,
    error_class,
    decision,
    message,
    totals,
  ] = packed;
  const [usd, unconfirmedUsd, limitUsd, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens] =
    totals;
  const spend = {
    usd,
    unconfirmedUsd,
    limitUsd,
    inputTokens,
    outputTokens,
    cacheReadTokens,
    cacheWriteTokens,
  };
  return {
    time: new Date(at).toISOString(),
    kind,
    loop_iteration,
    last_tool,
    last_result_hash,
    tool_calls_count,
    error_class,
    decision,
    message,
    spend,
  };
}
