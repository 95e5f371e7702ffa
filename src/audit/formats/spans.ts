// Spans as OTLP's JSON encoding has them, or as exporters print them: one a record, with plain attributes.
import { fieldsOf, listOf, stringOf, type Fields } from '../fields';

export interface Span {
  trace?: string;
  id?: string;
  parent?: string;
  operation?: unknown;
  start: number;
  failed: boolean;
  /** Without the prefix `gen_ai.` */
  attributes: Fields;
}

export const holdsSpans = (record: Fields): boolean =>
  Array.isArray(record.resourceSpans) ||
  ('attributes' in record && traceOf(record) !== undefined) ||
  Object.keys(fieldsOf(record.attributes ?? record)).some((key) => key.startsWith('gen_ai.'));

export function spansIn(record: Fields): Span[] {
  if (!Array.isArray(record.resourceSpans)) return [spanOf(record)];
  return listOf(record.resourceSpans)
    .flatMap(({ scopeSpans }) => listOf(scopeSpans))
    .flatMap(({ spans }) => listOf(spans))
    .map(spanOf);
}

const traceOf = (span: Fields) => stringOf(span.traceId ?? fieldsOf(span.context).trace_id);

function spanOf(span: Fields): Span {
  const given = Array.isArray(span.attributes) ? pairsOf(span.attributes) : fieldsOf(span.attributes ?? span);
  const attributes = Object.fromEntries(
    Object.entries(given).map(([key, value]) => [key.replace(/^gen_ai\./, ''), value]),
  );
  const trace = traceOf(span);
  const inTrace = (id: unknown) => (trace && stringOf(id) ? `${trace}/${String(id)}` : undefined);
  return {
    trace,
    id: inTrace(span.spanId ?? fieldsOf(span.context).span_id),
    parent: inTrace(span.parentSpanId ?? span.parent_id),
    operation: attributes['operation.name'],
    start: Number(span.startTimeUnixNano) || Date.parse(String(span.start_time)) * 1e6 || 0,
    failed: 'error.type' in attributes || fieldsOf(span.status).code === 2,
    attributes,
  };
}

const pairsOf = (pairs: unknown): Fields =>
  Object.fromEntries(listOf(pairs).map(({ key, value }) => [String(key), valueOf(value)]));

function valueOf(wrapped: unknown): unknown {
  const { arrayValue, kvlistValue, ...scalar } = fieldsOf(wrapped);
  if (arrayValue) return listOf(fieldsOf(arrayValue).values).map(valueOf);
  return kvlistValue ? pairsOf(fieldsOf(kvlistValue).values) : Object.values(scalar)[0];
}
