// Workers of several releases share a queue during a deploy. Each leaves alone what a later one has written.
import { isRecord } from '../json';
import { latestVersion } from '../rulebook';
import { EMPTY_LEDGER } from '../budget/ledger';
import type { RunInput } from './input';
import type { Rules } from './rules';

/** Raise it, and guard the change with `patched()`, when a worker of the last release would misread what is stored. */
export const FORMAT = 3;

/** A worker that does not know this patch cannot replay a history that has it. */
export const FORMAT_PATCH = `format-${FORMAT}`;

/** Whether a workflow's input, or a frozen agent, comes from a later release. */
export function isLater(stored: unknown): boolean {
  if (!isRecord(stored)) return false;
  const { format, version } = isRecord(stored.rules) ? stored.rules : ({} as Partial<Rules>);
  const formats = [stored.loopfuseFormat, format].map(Number);
  return formats.some((each) => each > FORMAT) || Number(version) > latestVersion() || isLater(stored.state);
}

/**
 * Format 2 checks no format, and a new execution has no patch in its history yet. But it schedules every activity with
 * this interval, and Temporal refuses a negative one. So its workflow task fails, and goes to another worker.
 */
const STOPS_FORMAT_2 = { heartbeatMs: -1_000_000 };

/** The rules, marked so that no earlier release acts on them. */
export function inThisFormat<Some extends Pick<Rules, 'format' | 'timeouts'>>(rules: Some): Some {
  if (rules.format === FORMAT) return rules;
  const { timeouts } = rules;
  return {
    ...rules,
    format: FORMAT,
    timeouts: { ...timeouts, beatMs: timeouts.heartbeatMs, ...STOPS_FORMAT_2 },
  };
}

/** The same for an input that has no rules yet. Format 2 takes it for a carried state, and so meets that interval. */
export function forThisFormat<Input extends RunInput>(workflowId: string, input: Input): Input {
  const rules = { timeouts: STOPS_FORMAT_2, limits: { nano: 0 }, tools: [] };
  const state = { agent: input.agent, ledger: EMPTY_LEDGER, context: {}, inbox: [], rules };
  return { ...input, loopfuseFormat: FORMAT, state, from: { workflowId, runId: NO_EXECUTION } };
}

/** An input that an earlier release can serve is left for any worker. That release knows no labels. */
export const forItsFormat = <Input extends RunInput>(workflowId: string, input: Input): Input =>
  input.labels ? forThisFormat(workflowId, input) : input;

const NO_EXECUTION = '00000000-0000-4000-8000-000000000000';
