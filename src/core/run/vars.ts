// The values that a caller gives a run, for its tools and hooks.
import stringify from 'safe-stable-stringify';
import { hash } from '../ids';
import { isRecord } from '../json';
import { sizeOf } from '../text';

/** They go with every tool call. */
const MAX_VARS_BYTES = 16 * 1024;

/** What a worker needs to make a run's `vars`. */
export interface FrozenVars {
  value: unknown;
  /** JSON cannot carry what the schema made of them, so this is what the caller gave, to be parsed again. */
  unparsed?: true;
}

export interface RunVars extends FrozenVars {
  /** Of what the caller gave. */
  hash: string;
  /** What the caller gave, where that is not `value`. A subagent's schema starts from this. */
  given?: unknown;
}

/** Whose run a call belongs to, and which result of `forRun` it is served by. */
export interface Scope {
  vars?: FrozenVars;
  message?: number;
  lender?: Lender;
}

/** The run above a subagent whose files it works on. A worker finds the workspace's settings by this. */
export interface Lender extends Omit<Scope, 'lender'> {
  agent: string;
  execution: { workflowId: string; runId: string };
}

export const varsHash = (given: unknown): string => hash(stringify(given ?? {}) ?? '', 32);

export function varsProblem(given: unknown): string | undefined {
  if (!isRecord(given)) return 'vars must be an object, such as { "customerId": "c-42" }';
  return sizeOf(given) > MAX_VARS_BYTES
    ? `vars are over the limit of ${MAX_VARS_BYTES / 1024} KB: pass an id, and look the rest up in forRun or in a tool`
    : undefined;
}
