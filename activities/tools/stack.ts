import type { Redact } from '../../src/agent/secrets';
import { causesOf } from '../../src/core/errors';
import { cut } from '../../src/core/text';

const STACK_BYTES = 4096;

/** Where an error and its causes were thrown. Their messages are left out: the result has what may be kept of those. */
export function framesOf(error: unknown, redact: Redact): string | undefined {
  try {
    const stacks = causesOf(error).flatMap(({ stack, message }: { stack?: unknown; message?: unknown }) => {
      if (typeof stack !== 'string') return [];
      // A message may itself quote a stack, or anything that looks like one.
      const frames = stack.replace(String(message), '').match(/(?<=^\s+)at .*/gm);
      return frames?.join('\n') ?? [];
    });
    return cut(redact(stacks.join('\ncaused by an error\n')), STACK_BYTES) || undefined;
  } catch {
    // Whatever was thrown may throw when it is read.
    return undefined;
  }
}
