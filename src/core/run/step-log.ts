// Every step is written into the history. Without its field names and its sentence, it is a third of the size.
import { oneLine } from '../text';
import { brief, say, type Fact } from './facts';
import type { Said, Step } from './report';
import { factOfStep } from './upgrade';

const MOST_CHARACTERS = 300;

const TOTALS = [
  'usd',
  'unconfirmedUsd',
  'limitUsd',
  'inputTokens',
  'outputTokens',
  'cacheReadTokens',
  'cacheWriteTokens',
] as const;

export type PackedStep = [
  time: number,
  kind: Step['kind'],
  turn: number,
  tool: string | null,
  resultHash: string | null,
  toolCalls: number,
  errorClass: Step['error_class'],
  decision: Step['decision'],
  /** Where there are no `fields`, this is the sentence that an earlier release stored. */
  code: string,
  totals: number[],
  fields?: object,
];

/** A fact as a step has it: short, and said in one line. */
export function inOneLine(whole: Fact): Said {
  const fact = brief(whole, MOST_CHARACTERS);
  return { fact, message: oneLine(say(fact), MOST_CHARACTERS) };
}

export function pack({ fact: { code, ...fields }, spend, ...step }: Step): PackedStep {
  return [
    Date.parse(step.time),
    step.kind,
    step.loop_iteration,
    step.last_tool,
    step.last_result_hash,
    step.tool_calls_count,
    step.error_class,
    step.decision,
    code,
    TOTALS.map((name) => spend[name]),
    fields,
  ];
}

export function unpack(packed: PackedStep): Step {
  const [at, kind, turn, tool, resultHash, toolCalls, errorClass, decision, code, totals, fields] = packed;
  return {
    time: new Date(at).toISOString(),
    kind,
    loop_iteration: turn,
    last_tool: tool,
    last_result_hash: resultHash,
    tool_calls_count: toolCalls,
    error_class: errorClass,
    decision,
    ...(fields ? inOneLine({ code, ...fields } as Fact) : { fact: factOfStep(kind, code), message: code }),
    spend: Object.fromEntries(TOTALS.map((name, at) => [name, totals[at]!])) as Record<
      (typeof TOTALS)[number],
      number
    >,
  };
}
