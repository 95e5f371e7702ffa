// Loose reading of JSON that other programs wrote.
import { isRecord } from '../core/json';

export type Fields = Record<string, unknown>;

export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});

export const listOf = (value: unknown): Fields[] => [value].flat().filter(isRecord);

export const stringOf = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : undefined;

/** A count, which OTLP writes as a string. Anything else is 0. */
export function countOf(value: unknown): number {
  const count = typeof value === 'string' ? Number(value) : value;
  return typeof count === 'number' && Number.isSafeInteger(count) && count > 0 ? count : 0;
}

export function textOf(content: unknown): string {
  if (typeof content !== 'string' && !Array.isArray(content)) return JSON.stringify(content) ?? '';
  return [content]
    .flat()
    .map((block: unknown) => stringOf(block) ?? stringOf(fieldsOf(block).text) ?? JSON.stringify(block))
    .join('\n');
}

/** What a string of JSON holds. Other text stays as it is: malformed arguments are a loop's symptom. */
export function unpacked(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** Names a shape for a message about it. */
export function shapeOf(fields: Fields): string {
  if (typeof fields.type === 'string') return `the type "${fields.type}"`;
  const names = Object.keys(fields).slice(0, 6);
  return names.length > 0 ? `the fields ${names.join(', ')}` : 'no fields';
}
