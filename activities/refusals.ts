import { isToolFailure } from '../src/agent/define';
import type { Redact } from '../src/agent/secrets';
import { stackless, UsageError } from '../src/core/errors';
import type { Refused } from '../src/core/run/protocol';
import { failed } from '../src/core/run/report';
import { fromThrown } from './tools/results';

/** Marks what an agent's `forRun` threw, which is the user's error and not the runner's. */
export class SetupFailed extends Error {}

/** Turns the reason why a run or a message cannot begin into its ending. It throws what is worth trying again. */
export function refusalFor(error: unknown, redact: Redact, now: number): Refused {
  if (error instanceof UsageError) return { ending: failed('validation', redact(error.message)) };
  if (isToolFailure(error)) return { ending: failed(error.errorClass ?? 'unknown', error.message) };
  if (!(error instanceof SetupFailed)) throw error;
  const { errorClass, text } = fromThrown(error.cause, { textBytes: 2000, redact }, now);
  const message = `${error.message}: ${text}`;
  if (errorClass === 'transient' || errorClass === 'rate_limit') throw stackless(new Error(message));
  return { ending: failed(errorClass, message) };
}
