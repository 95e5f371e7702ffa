// The span of whoever starts a run or sends it a message.
import { isSpanContextValid, trace } from '@opentelemetry/api';
import { traceparentIn } from '../core/ids';
import { setting } from '../environment';

let inherited: string | undefined;

/** For a command. A service that was started with TRACEPARENT set would put every run in that one trace. */
export function inheritTrace(): void {
  inherited = traceparentIn({ traceparent: setting('TRACEPARENT')?.toLowerCase() });
}

/** To spread into an input or a message. */
export function callerSpan(): { traceparent?: string } {
  const span = trace.getActiveSpan()?.spanContext();
  const traceparent =
    span && isSpanContextValid(span)
      ? `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}`
      : inherited;
  return traceparent ? { traceparent } : {};
}
