// A list of messages. The formats agree on roles, and the types of their parts tell them apart.
import { isRecord } from '../../core/json';
import { MARK } from '../../core/transcript/authors';
import { isUnique } from '../copies';
import { costOf } from '../cost';
import { fieldsOf, shapeOf, type Fields } from '../fields';
import type { Recording } from '../recording';
import { readAiSdkPart, stepsOf } from './ai-sdk';
import { readAnthropicPart } from './anthropic';
import type { Format } from './format';
import { readGenAiPart } from './genai';
import { readOpenAiCalls, readOpenAiResult } from './openai';

const ROLES = ['user', 'assistant', 'system', 'developer', 'tool', 'function'];
const PART_READERS = [readAnthropicPart, readAiSdkPart, readGenAiPart];
/** Parts that are neither a call nor a result. */
const CONTENT =
  /^((input_|output_)?(text|image|audio|video|file)(_url)?|(redacted[_-])?(thinking|reasoning)|refusal|document|search_result|container_upload|fallback|blob|uri)$/;

export class NoRole extends Error {}

export function partsOf(content: unknown): Fields[] {
  return [content ?? []]
    .flat()
    .map((part: unknown) => (typeof part === 'string' ? { type: 'text', text: part } : fieldsOf(part)));
}

/** Reads the calls and results, and returns the other parts. Throws for a part that could hide one. */
export function readParts(parts: Fields[], run: Recording): Fields[] {
  const rest = parts.filter((part) => !PART_READERS.some((read) => read(part, run)));
  const strange = rest.find(({ type }) => !CONTENT.test(String(type)));
  if (strange) throw new Error(`a part with ${shapeOf(strange)} is not understood`);
  return rest;
}

export function readMessage(message: unknown, run: Recording): void {
  if (!isRecord(message) || !ROLES.includes(message.role as string))
    throw new NoRole(`it has no role of ${ROLES.join(', ')}`);
  const parts = partsOf(message.parts ?? message.content);
  if (message.role === 'assistant') readReply(message, parts, run);
  else if (message.role === 'system' || message.role === 'developer' || readOpenAiResult(message, run))
    return;
  else {
    const said = readParts(parts, run).some(({ text, content }) => !String(text ?? content).startsWith(MARK));
    if (said && message.role === 'user') run.person();
  }
}

function readReply(message: Fields, parts: Fields[], run: Recording): void {
  for (const [at, step] of stepsOf(parts).entries()) {
    const turn = run.reply();
    if (isUnique(message.id)) turn.ids.push(at === 0 ? message.id : `${message.id} ${at}`);
    readParts(step, run);
  }
  readOpenAiCalls(message, run);
  run.turn.cost = costOf(message.model, fieldsOf(message.usage));
  const elsewhere = Object.keys(message).find(
    (field) =>
      /^(tool|function)_?(call|use|invocation)s?$/i.test(field) && [message[field] ?? []].flat().length,
  );
  if (elsewhere && run.turn.calls.length === 0 && !message.parts)
    throw new Error(`the calls in "${elsewhere}" are not understood`);
}

/** One message on each line. */
export const messageLines: Format = {
  name: 'messages',
  claims: (record) => 'role' in record,
  reader: (runs) => ({ read: (message) => readMessage(message, runs()) }),
};
