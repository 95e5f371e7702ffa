// Sends spans over OTLP under their own ids. This file is what loads OpenTelemetry's SDK.
import { TraceFlags, type Tracer } from '@opentelemetry/api';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BasicTracerProvider, type ReadableSpan, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { sizeOf } from '../../src/core/text';
import type { Span } from '../../src/trace/read';
import { contextOf, record, under } from './record';
import type { Protocol } from './settings';

const EXPORTERS: Record<Protocol, string> = {
  'http/protobuf': '@opentelemetry/exporter-trace-otlp-proto',
  'http/json': '@opentelemetry/exporter-trace-otlp-http',
  grpc: '@opentelemetry/exporter-trace-otlp-grpc',
};

/** Collectors take 4 MB in one request by default. */
const BATCH = { spans: 512, bytes: 1024 * 1024 };

export async function* groupsOf(spans: AsyncIterable<Span>): AsyncGenerator<Span[]> {
  let [batch, bytes] = [[] as Span[], 0];
  for await (const span of spans) {
    batch.push(span);
    bytes += sizeOf(span);
    if (batch.length < BATCH.spans && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

export class Otlp {
  private readonly exporter: SpanExporter;
  private readonly tracer: Tracer;
  private readonly ended: ReadableSpan[] = [];
  /** The span whose ids the SDK is about to ask for. */
  private next!: Span;

  constructor(protocol: Protocol) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    const { OTLPTraceExporter } = require(EXPORTERS[protocol]) as {
      OTLPTraceExporter: new () => SpanExporter;
    };
    this.exporter = new OTLPTraceExporter();
    const done = () => Promise.resolve();
    this.tracer = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': 'loopfuse' }))
        .merge(detectResources({ detectors: [envDetector] })),
      idGenerator: { generateTraceId: () => this.next.traceId, generateSpanId: () => this.next.spanId },
      spanProcessors: [
        { onStart() {}, onEnd: (span) => this.ended.push(span), forceFlush: done, shutdown: done },
      ],
    }).getTracer('loopfuse');
  }

  /** Sends those that the sampler keeps, and gives their number once the collector has them. */
  async send(spans: Span[]): Promise<number> {
    for (const span of spans) {
      this.next = span;
      const { traceId, parentId: spanId, caller } = span;
      // The sampler is asked about the top of the trace, so that all of a run's spans get one answer.
      const top = this.tracer.startSpan(span.name, {}, under(caller ? contextOf(caller) : undefined));
      if (!top.isRecording()) continue;
      record(this.tracer, span, spanId ? { traceId, spanId, traceFlags: TraceFlags.SAMPLED } : undefined);
    }
    const sampled = this.ended.splice(0);
    if (sampled.length === 0) return 0;
    return new Promise((resolve, reject) =>
      this.exporter.export(sampled, ({ code, error }) =>
        Number(code) === 0 ? resolve(sampled.length) : reject(error ?? new Error('The export failed.')),
      ),
    );
  }

  close(): Promise<void> {
    return this.exporter.shutdown();
  }
}
