import { InvalidArgumentError } from 'commander';
import ms from 'ms';
import { parseHost } from '../../src/agent/hosts';
import type { Limits } from '../../src/core/run/input';
import { labelsProblem, type Labels } from '../../src/core/run/labels';

export interface CommonFlags {
  json?: boolean;
  dataConverter?: string;
}

/** Which agents a command serves. */
export interface AgentFlags {
  agent?: string;
  mcpConfig?: string;
  toolSearch?: boolean;
  model?: string;
  allowWrite?: boolean;
  allowShell?: boolean;
  allowHost?: string[];
  sandbox?: boolean;
  yes?: boolean;
  outage?: number | false;
}

export interface LimitFlags {
  maxUsd?: number;
  maxTurns?: number;
  maxTokens?: number;
  maxTime?: number;
}

export interface JobFlags {
  maxItemUsd?: number;
  concurrency?: number;
}

/** What a run is started with. */
export interface StartFlags extends CommonFlags, LimitFlags {
  id?: string;
  pool?: string;
  vars?: object;
  label?: Labels;
  attach?: string[];
}

/** For a run that this process serves. */
export interface RunFlags extends StartFlags, AgentFlags {
  name?: string;
}

export interface DecisionFlags extends CommonFlags {
  by?: string;
}

/** For telling a file that was given in the wrong place. */
export const AGENT_FILE = /^\S+\.[cm]?[jt]s$/;

export function limitsOf({ maxUsd, maxTurns, maxTokens, maxTime }: LimitFlags): Limits {
  return { usd: maxUsd, turns: maxTurns, tokens: maxTokens, time: maxTime };
}

/** Adds one `--label` to those before it. */
export function label(text: string, earlier: Labels = {}): Labels {
  const [, name, value] = /^([^=]*)=(.*)$/s.exec(text)?.map((part) => part.trim()) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Give NAME=VALUE, such as customer=acme.');
  if (Object.hasOwn(earlier, name) && earlier[name] !== value)
    throw new InvalidArgumentError(`A label has one value, and "${name}" is given twice.`);
  const labels = { ...earlier, [name]: value! };
  const problem = labelsProblem(labels);
  if (problem) throw new InvalidArgumentError(`Cannot use it: ${problem}.`);
  return labels;
}

/** Adds one `--model`, or several with commas between them, to those before it. */
export function modelList(text: string, earlier: string[] = []): string[] {
  const names = text.split(',').flatMap((name) => name.trim() || []);
  if (names.length === 0 || names.some((name) => name.endsWith(':')))
    throw new InvalidArgumentError('Give a model, such as claude-sonnet-5-6 or openai:gpt-5.6.');
  return [...new Set([...earlier, ...names])];
}

export function host(text: string, earlier: string[] = []): string[] {
  const parsed = parseHost(text);
  if (typeof parsed === 'string') throw new InvalidArgumentError(parsed);
  return [...earlier, text.trim()];
}

export function dollars(text: string): number {
  const amount = Number(/^\$?\s*(\d+\.?\d*|\.\d+)$/.exec(text.trim())?.[1]);
  if (amount > 0) return amount;
  // Unquoted, $0.50 reaches us as "bash.50".
  const hint = /sh\.\d+$/.test(text) ? ' Leave out the $, which your shell has expanded.' : '';
  throw new InvalidArgumentError(`Give dollars above zero, with a point and no commas, such as 0.50.${hint}`);
}

export function wholeNumber(text: string): number {
  const digits = /^(\d+|\d{1,3}([,_]\d{3})+)$/.test(text.trim()) ? Number(text.replace(/[,_]/g, '')) : 0;
  if (digits > 0) return digits;
  throw new InvalidArgumentError('Give a whole number above zero, such as 20.');
}

export function time(text: string): number {
  const value = /[a-z]/i.test(text) && text.length < 50 ? ms(text.trim() as ms.StringValue) : 0;
  if (value > 0) return value;
  throw new InvalidArgumentError('Give a time above zero with one unit, such as 90s, 10m or 2h.');
}

export const timeOrOff = (text: string): number | false =>
  /^\s*(off|false)\s*$/i.test(text) ? false : time(text);
