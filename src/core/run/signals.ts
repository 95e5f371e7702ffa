// What a person can send a run. A signal that was typed into the Temporal UI can hold anything.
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

/** What loopfuse sends a run itself, about one model attempt: its late bill, and that someone follows its text. */
export const WORKER_SIGNALS = { billed: 'billed', watched: 'watched' } as const;

export const MAX_MESSAGE_BYTES = 32 * 1024;

/** The text of a `steer` signal, which is text or `{ text }`, or what is wrong with it. */
export function steerOf(input: unknown): { text: string } | { problem: string } {
  const text = typeof input === 'object' ? (input as { text?: unknown } | null)?.text : input;
  const problem = textProblem('message', text, MAX_MESSAGE_BYTES);
  return problem ? { problem } : { text: text as string };
}
