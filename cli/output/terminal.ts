// All output goes through here. Results go to stdout, and everything else to stderr.
import { stripVTControlCharacters } from 'node:util';
import { createColors } from 'picocolors';
import { toJson } from '../../src/core/text';
import { writeOut } from './stdout';

export { toJson };

export const EXIT = {
  answered: 0,
  failed: 1,
  usage: 2,
  stopped: 3,
  cancelled: 4,
  SIGINT: 130,
  SIGPIPE: 141,
  SIGTERM: 143,
} as const;

/** Whether there is a person to ask. */
export const isInteractive = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export const colors = createColors(Boolean(process.stderr.isTTY) && !process.env.NO_COLOR);

let rewriting = false;

/** Drops whatever could make a terminal do more than show the text. */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** Writes the commands in one of our own messages as they must be typed: with `npx`, if that started this one. */
export function typable(message: string): string {
  const throughNpx = /^['"]?loopfuse\b/.test(process.env.npm_lifecycle_script ?? '');
  return throughNpx ? message.replace(/(?<=: |\b(use|with|see) )loopfuse (?=[a-z])/g, 'npx $&') : message;
}

export function printPart(text: string): void {
  writeOut(plain(text));
}

export function print(text: string): void {
  writeOut(`${plain(text)}\n`);
}

export function printJson(value: unknown): void {
  writeOut(`${toJson(value)}\n`);
}

export function tell(text: string, color = (line: string) => line): void {
  process.stderr.write(`${color(plain(text))}\n`);
}

/** Sends what an agent's own code prints to stderr, so that stdout holds only the result. */
export function reserveStdout(): void {
  if (!rewriting) process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Like `reserveStdout`, and passes each write to either stream through `rewrite`. Results are left as they are. */
export function rewriteOutput(rewrite: (text: string, stream: 'stdout' | 'stderr') => string): void {
  rewriting = true;
  const stderr = process.stderr.write.bind(process.stderr);
  for (const stream of ['stdout', 'stderr'] as const) {
    process[stream].write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      const done = rest.find((each) => typeof each === 'function') as (() => void) | undefined;
      stderr(rewrite(Buffer.from(chunk).toString(), stream), done);
      // A writer that was told to wait would listen for 'drain' on the wrong stream.
      return true;
    };
  }
}
