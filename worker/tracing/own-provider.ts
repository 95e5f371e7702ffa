// For a program that has registered a tracer provider of its own. That provider chooses the ids, so a parent must
// come before its children, and an invocation is handed over whole when it ends.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { ProxyTracerProvider, trace, type SpanContext } from '@opentelemetry/api';
import type { Span } from '../../src/trace/read';
import { contextOf, record } from './record';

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
