import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils';
import { isRecord } from './json';
import { sizeOf } from './text';

/** The nth resume of a run is the workflow `ID~n`. */
export const workflowIdOf = (id: string, resumes: number): string =>
  resumes === 0 ? id : `${id}~${resumes}`;

/** The id of the run that a workflow belongs to. */
export const runOf = (workflowId: string): string => workflowId.replace(/~\d+$/, '');

export const WORKFLOW_TYPE = 'agentRun';
export const JOB_WORKFLOW_TYPE = 'agentJob';

export const isJob = ({ type }: { type: string }): boolean => type === JOB_WORKFLOW_TYPE;

export const agentQueue = (agent: string): string => `loopfuse.${agent}`;

/** Agent names have no dots, so this is never an agent's queue. */
export const privateQueue = (id: string): string => `loopfuse.run.${id}`;

export const resumesOf = (workflowId: string): number => Number(/~(\d+)$/.exec(workflowId)?.[1] ?? 0);

/**
 * A subagent's id, by the turn and the place in it, from 0, of the call that started it. Past `longest`, the
 * agent's name is cut, which leaves room for two more levels within Temporal's 255.
 */
export function childIdOf(
  parent: string,
  agent: string,
  turn: number,
  at: number,
  longest = Infinity,
): string {
  const id = (name: string) => `${parent}/${name}-${turn}.${at + 1}`;
  return sizeOf(id(agent)) > longest ? id(agent.slice(0, 6)) : id(agent);
}

export const isChildId = (id: string): boolean => /\/[^/]+-\d+\.\d+$/.test(id);

export function hash(text: string, length = 16): string {
  return bytesToHex(sha256(utf8ToBytes(text))).slice(0, length);
}

const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

/** The caller's span, in the W3C's form. As that standard asks, one that is malformed is ignored. */
export function traceparentIn(holder: unknown): string | undefined {
  const given = isRecord(holder) && holder.traceparent;
  return typeof given === 'string' && TRACEPARENT.test(given) ? given : undefined;
}
