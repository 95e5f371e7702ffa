// What a person can send a run. A signal that was typed into the Temporal UI can hold anything.
import { isRecord } from '../json';
import { nameIn } from '../people/acts';
import { textProblem } from './limits';

export const SIGNALS = {
  steer: 'steer',
  approve: 'approve',
  deny: 'deny',
  answer: 'answer',
  send: 'send',
  stop: 'stop',
  resume: 'resume',
} as const;

/** What loopfuse sends a run itself: a call's late bill, that it is followed or is slow, and who has acted. */
export const WORKER_SIGNALS = {
  billed: 'billed',
  watched: 'watched',
  slow: 'loopfuse.slow',
  act: 'loopfuse.act',
} as const;

export const MAX_MESSAGE_BYTES = 32 * 1024;

/** The text of a `steer` signal, which is text or `{ text, by }`, or what is wrong with it. */
export function steerOf(input: unknown): { text: string; by?: string } | { problem: string } {
  const { text, by } = isRecord(input) ? input : { text: input, by: undefined };
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  return problem ? { problem } : { text: text as string, by: nameIn(by) };
}
