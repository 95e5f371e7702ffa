import stringify from 'safe-stable-stringify';

/** The fields by which SDKs and HTTP clients describe their errors. */
export interface ErrorLike {
  name?: unknown;
  message?: unknown;
  status?: unknown;
  statusCode?: unknown;
  code?: unknown;
  type?: unknown;
  errorCode?: unknown;
  apiMessage?: unknown;
  syscall?: unknown;
  headers?: unknown;
  response?: ErrorLike;
  cause?: unknown;
}

/** An error and its causes, outermost first. The depth is capped because causes can be circular. */
export function causesOf(error: unknown, depth = 5): ErrorLike[] {
  if (typeof error !== 'object' || error === null || depth === 0) return [];
  return [error, ...causesOf((error as ErrorLike).cause, depth - 1)];
}

export function messageOf(error: unknown): string {
  const messages = causesOf(error).flatMap(({ message }) => (typeof message === 'string' ? message : []));
  const distinct = messages.filter((message, at) => !messages.slice(0, at).some((m) => m.includes(message)));
  if (distinct.length > 0) return distinct.join(': ');
  return typeof error === 'string' ? error : (stringify(error) ?? typeof error);
}

/** For a failure that is an outcome, not a bug: a stack would only put the worker's paths in the history. */
export function stackless<E extends Error>(error: E): E {
  return Object.assign(error, { stack: '' });
}

// An agent file may load another copy of this package than its worker does.
const USAGE_ERROR = Symbol.for('loopfuse.UsageError');

/** A mistake of the caller's. Its message names the cause and the fix, so it is shown without a stack. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
  /** The same message for the command line, where the fix is a command or a flag and not a method. */
  readonly cliMessage?: string;
  /** Set where a program may want to tell this mistake from others. */
  readonly code?: string;

  constructor(message: string, options: ErrorOptions & { cliMessage?: string; code?: string } = {}) {
    super(message, options);
    Object.defineProperties(this, {
      [USAGE_ERROR]: { value: true },
      cliMessage: { value: options.cliMessage, enumerable: false },
      code: { value: options.code },
    });
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && USAGE_ERROR in value;
  }
}

/** A mistake whose fix reads differently in a program and at the command line. */
export const mistake = (problem: string, fix: { code: string; cli: string }): UsageError =>
  new UsageError(`${problem} ${fix.code}`, { cliMessage: `${problem} ${fix.cli}` });

/** For what must hold whatever the input. It is better to fail a run than to go on with books that are wrong. */
export function invariant(holds: boolean, rule: string): asserts holds {
  if (!holds) throw new Error(`A bug in loopfuse broke the rule that ${rule}.`);
}
