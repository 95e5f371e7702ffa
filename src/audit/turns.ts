// Reads a transcript, in Anthropic's shape or OpenAI's, as the turns that the guard would have seen.
import { NOTE_PREFIX } from '../core/conversation/messages';
import { parseRendered } from '../core/conversation/results-message';
import type { Period } from '../core/guard/masks';
import type { Observation } from '../core/guard/observation';

export interface RecordedCall {
  name: string;
  input: unknown;
  result?: { status: Observation['status']; text: string };
  /** Whether it really waited, if the record says. */
  waited?: boolean;
}

export interface RecordedTurn {
  calls: RecordedCall[];
  /** A person spoke before this turn, which resets the guard. */
  afterPerson: boolean;
  /** When the run took place, if the record says. */
  period?: Period;
}

type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const listOf = (value: unknown): Fields[] => [value].flat().filter(isFields);

const blocksOf = (content: unknown): Fields[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content);

function textOf(content: unknown): string {
  if (typeof content !== 'string' && !Array.isArray(content)) return JSON.stringify(content) ?? '';
  return [content]
    .flat()
    .map((block: unknown) =>
      typeof block === 'string'
        ? block
        : isFields(block) && typeof block.text === 'string'
          ? block.text
          : JSON.stringify(block),
    )
    .join('\n');
}

function argumentsOf(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    // Malformed arguments are a loop's symptom, not a broken file.
    return value;
  }
}

const ROLES = ['user', 'assistant', 'system', 'developer', 'tool', 'function'];

/** Throws if the record is no transcript. */
export function turnsOf(record: Fields): RecordedTurn[] {
  if (!Array.isArray(record.messages)) throw new Error('it has no "messages" list');
  const exported = isFields(record.report) && 'version' in record;
  const { waits, from, to } = exported && isFields(record.timing) ? record.timing : ({} as Fields);
  const period = typeof from === 'number' && typeof to === 'number' ? { from, to } : undefined;
  const turns: RecordedTurn[] = [];
  const byId = new Map<unknown, RecordedCall>();
  let afterPerson = false;

  const called = (id: unknown, name: unknown, input: unknown): RecordedCall => {
    if (typeof name !== 'string') throw new Error(`a tool call in turn ${turns.length + 1} has no name`);
    const call = { name, input, ...(Array.isArray(waits) && { waited: waits.includes(id) }) };
    byId.set(id, call);
    return call;
  };
  const answered = (id: unknown, text: string, failed: boolean) => {
    const call = byId.get(id);
    if (call) call.result = exported ? parseRendered(text) : { status: failed ? 'error' : 'ok', text };
  };

  for (const [at, message] of (record.messages as unknown[]).entries()) {
    if (!isFields(message) || !ROLES.includes(message.role as string))
      throw new Error(`message ${at + 1} has no role of ${ROLES.join(', ')}`);
    const blocks = blocksOf(message.content);
    if (message.role === 'assistant') {
      const calls = [
        ...blocks
          .filter(({ type }) => type === 'tool_use')
          .map(({ id, name, input }) => called(id, name, input)),
        ...listOf(message.tool_calls).flatMap((call) =>
          listOf(call.function ?? call.custom).map((f) =>
            called(call.id, f.name, argumentsOf(f.arguments ?? f.input)),
          ),
        ),
        ...listOf(message.function_call).map((f) => called(f.name, f.name, argumentsOf(f.arguments))),
      ];
      turns.push({ calls, afterPerson, ...(period && { period }) });
      afterPerson = false;
    } else if (message.role === 'tool' || message.role === 'function') {
      // This shape has no flag for an error, only the custom of saying so first.
      const text = textOf(message.content);
      answered(message.tool_call_id ?? message.name, text, /^\W{0,4}error\b/i.test(text));
    } else if (message.role === 'user') {
      for (const block of blocks) {
        if (block.type === 'tool_result')
          answered(
            block.tool_use_id,
            textOf(block.content),
            block.is_error === true || block.status === 'failed',
          );
        else afterPerson ||= !String(block.text).startsWith(NOTE_PREFIX);
      }
    }
  }
  return turns;
}
