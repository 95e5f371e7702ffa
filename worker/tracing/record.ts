import { setImmediate as letOthersRun } from 'node:timers/promises';
import {
  ProxyTracerProvider,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
  type Context,
  type SpanContext,
  type Tracer,
} from '@opentelemetry/api';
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

// For a program that has registered a tracer provider of its own. That provider chooses the ids, so a parent must
// come before its children, and an invocation is handed over whole when it ends.

export const hasOwnProvider = (): boolean =>
  (trace.getTracerProvider() as ProxyTracerProvider).getDelegate() !==
  new ProxyTracerProvider().getDelegate();

export async function handOver(spans: AsyncIterable<Span>): Promise<void> {
  const all: Span[] = [];
  for await (const span of spans) all.push(span);
  const tracer = trace.getTracer('loopfuse');
  const made = new Map<string | undefined, SpanContext>();
  // An agent's span is read after all that is under it.
  for (const span of all.reverse()) {
    const parent = made.get(span.parentId) ?? (span.caller ? contextOf(span.caller) : undefined);
    made.set(span.spanId, record(tracer, span, parent));
    await letOthersRun();
  }
}
