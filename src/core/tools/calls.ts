import stringify from 'safe-stable-stringify';
import { hash } from '../ids';
import { asJson } from './parsed';

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

/** Equal for the same tool and arguments, whatever the order of their keys. */
export function callFingerprint({ name, input }: Omit<ToolCall, 'id'>): string {
  return hash(stringify([name, input]));
}

/** For arguments as a schema parsed them. Where nothing can tell two such values apart, the model's own stand in. */
export function parsedFingerprint(call: Omit<ToolCall, 'id'>, parsed: unknown): string {
  const { json, complete } = asJson(parsed);
  return callFingerprint(complete ? { name: call.name, input: json } : call);
}
