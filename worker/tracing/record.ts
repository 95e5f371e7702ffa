import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Context, SpanContext, Tracer } from '@opentelemetry/api';
import { withoutUndefined } from '../../src/core/json';
import type { Span } from '../../src/trace/read';

export function contextOf(traceparent: string): SpanContext {
  const [, traceId = '', spanId = '', flags = ''] = traceparent.split('-');
  return { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true };
}

export const under = (parent?: SpanContext): Context =>
  parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;

/** Tells a tracer of a span that has ended. */
export function record(tracer: Tracer, span: Span, parent?: SpanContext): SpanContext {
  const { name, isClient, attributes, start, end, links = [], events = [], error } = span;
  const options = {
    kind: isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
    attributes,
    startTime: new Date(start),
    links: links.map((link) => ({ context: contextOf(link) })),
  };
  const made = tracer.startSpan(name, options, under(parent));
  // The SDK drops an undefined attribute from a span, but sends it as empty on an event.
  for (const event of events)
    made.addEvent(event.name, withoutUndefined(event.attributes), new Date(event.time));
  if (error) made.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
  made.end(new Date(end));
  return made.spanContext();
}
