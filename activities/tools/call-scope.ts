import { AsyncLocalStorage } from 'node:async_hooks';
import type { Redact } from '../../src/agent/secrets';

/** The tool call that the running code was started by, through however many timers and callbacks. */
export interface CallScope {
  run: string;
  tool: string;
  redact: Redact;
  /** Fails the call with this error. False if the call has ended. */
  fail(error: unknown): boolean;
}

export const callScope = new AsyncLocalStorage<CallScope>();
