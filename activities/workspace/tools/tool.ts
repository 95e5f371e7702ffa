import type { z } from 'zod';
import { ToolFailure } from '../../../src/agent/define';
import type { SandboxSettings } from '../sandbox';

/** `timeoutMs` is the most that a command may ask for. */
export interface Folder extends Omit<SandboxSettings, 'hidden'> {
  /** Given a path on this machine. The file tools refuse such a file, and a search leaves it out without saying so. */
  isSecret?: (path: string) => boolean;
  /** The same files for a command, as `hidden` takes them. */
  listSecrets?: () => Promise<string[]>;
  /** Hears how a command ended, which its result says only in words. */
  onExit?: (exitCode: number) => void;
}

export interface WorkspaceTool<Input = unknown> {
  description: string;
  input: z.ZodType<Input>;
  /** Whether a call may change the files. */
  changes: boolean;
  run(input: Input, folder: Folder): Promise<unknown>;
}

export const workspaceTool = <Input>(tool: WorkspaceTool<Input>): WorkspaceTool<Input> => tool;

/** Below the default for a result, so that a page is never cut in its middle. */
export const PAGE_BYTES = 30_000;

export const invalid = (message: string, advice?: string): ToolFailure =>
  new ToolFailure(message, { errorClass: 'validation', advice, nothingHappened: true });

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The first of the lines that fit in a page, and always one. */
export function pageOf(lines: string[]): string[] {
  let bytes = 0;
  const end = lines.findIndex((line) => (bytes += Buffer.byteLength(line) + 1) > PAGE_BYTES);
  return end < 0 ? lines : lines.slice(0, Math.max(1, end));
}
