// The one place that knows what Temporal's history events look like.
import type { Client } from '@temporalio/client';
import { fromPayloadsAtIndex, tsToMs, type SerializationContext } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import type { Execution } from '../../core/run/input';
import { activityName } from '../../core/run/protocol';
import type { Entries, Entry, Fact, FollowOptions } from './entries';

type HistoryEvent = temporal.api.history.v1.IHistoryEvent;
type Payloads = temporal.api.common.v1.IPayloads | null | undefined;

/** In batches of events, up to the server's most. Pages start small, since most readers stop within a few. */
const PAGE_SIZES = [8, 48, 256];

export class TemporalEntries implements Entries {
  constructor(
    private readonly client: Client,
    private readonly execution: Execution,
  ) {}

  forwards(options?: FollowOptions): AsyncIterable<Entry> {
    return this.entriesOf(this.events(options));
  }

  backwards(): AsyncIterable<Entry> {
    return this.entriesOf(this.eventsBackwards());
  }

  async decode<T>(encoded: Payloads, activityId?: string): Promise<T> {
    const { namespace, loadedDataConverter } = this.client.options;
    const { payloadCodecs, payloadConverter } = loadedDataConverter;
    const { workflowId } = this.execution;
    const context: SerializationContext =
      activityId === undefined
        ? { type: 'workflow', namespace, workflowId }
        : { type: 'activity', namespace, workflowId, activityId, isLocal: false };
    let payloads = encoded?.payloads ?? [];
    for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
    return fromPayloadsAtIndex(payloadConverter, 0, payloads, context);
  }

  private async *entriesOf(events: AsyncIterable<HistoryEvent>): AsyncGenerator<Entry> {
    for await (const event of events) {
      const fact = this.factOf(event);
      if (fact) yield { ...fact, at: Number(event.eventId), time: tsToMs(event.eventTime) };
    }
  }

  private factOf(event: HistoryEvent): Fact | undefined {
    const {
      workflowExecutionStartedEventAttributes: started,
      activityTaskScheduledEventAttributes: scheduled,
      activityTaskCompletedEventAttributes: completed,
      workflowExecutionSignaledEventAttributes: signal,
      workflowPropertiesModifiedEventAttributes: modified,
      workflowExecutionContinuedAsNewEventAttributes: continued,
      workflowExecutionFailedEventAttributes: failed,
    } = event;
    if (started) {
      return {
        kind: 'start',
        input: () => this.decode(started.input),
        originalId: started.originalExecutionRunId || undefined,
        previousId: started.continuedExecutionRunId || undefined,
        attempt: started.attempt ?? 1,
      };
    }
    if (scheduled) {
      const activityId = String(scheduled.activityId);
      const name = activityName(String(scheduled.activityType?.name));
      const input = () => this.decode(scheduled.input, activityId);
      return { kind: 'activity', key: Number(event.eventId), name, activityId, input };
    }
    if (completed) {
      const output = (activityId: string) => this.decode(completed.result, activityId);
      return { kind: 'result', key: Number(completed.scheduledEventId), output };
    }
    if (signal)
      return { kind: 'signal', name: String(signal.signalName), input: () => this.decode(signal.input) };
    if (modified) {
      const fields = Object.entries(modified.upsertedMemo?.fields ?? {}).map(
        ([name, payload]) => [name, () => this.decode({ payloads: [payload] })] as const,
      );
      return { kind: 'memo', fields: Object.fromEntries(fields) };
    }
    if (continued) return { kind: 'end', nextId: continued.newExecutionRunId ?? undefined };
    if (!failed) return undefined;
    const report = () => this.decode(failed.failure?.applicationFailureInfo?.details);
    return { kind: 'end', failure: { message: String(failed.failure?.message), report } };
  }

  private async *events({ follow = false, signal }: FollowOptions = {}): AsyncGenerator<HistoryEvent> {
    const { client } = this;
    let nextPageToken: Uint8Array | undefined;
    for (let pages = 0; pages === 0 || nextPageToken?.length; pages++) {
      const maximumPageSize = PAGE_SIZES[pages] ?? PAGE_SIZES.at(-1);
      const request = { ...this.request, nextPageToken, maximumPageSize, waitNewEvent: follow };
      const read = () => client.workflowService.getWorkflowExecutionHistory(request);
      // The client never takes its listener off a signal, so each call gets one of its own.
      const page = await (signal ? client.withAbortSignal(AbortSignal.any([signal]), read) : read());
      yield* page.history?.events ?? [];
      nextPageToken = page.nextPageToken;
    }
  }

  /**
   * After a crash the server's database can hold events that were never committed, and if a page ends on one of those,
   * every request for the next page fails. So the small pages each begin at the end, and after such a failure the rest
   * is read from the start.
   */
  private async *eventsBackwards(): AsyncGenerator<HistoryEvent> {
    let oldest = Infinity;
    let nextPageToken: Uint8Array | undefined;
    for (let pages = 0; pages < PAGE_SIZES.length || nextPageToken?.length; pages++) {
      const maximumPageSize = PAGE_SIZES[pages] ?? PAGE_SIZES.at(-1);
      const goesOn = pages >= PAGE_SIZES.length;
      const request = { ...this.request, maximumPageSize, ...(goesOn && { nextPageToken }) };
      const reading = this.client.workflowService.getWorkflowExecutionHistoryReverse(request);
      const page = await (goesOn ? reading.catch(() => undefined) : reading);
      const events = page?.history?.events ?? [];
      if (goesOn && Number(events[0]?.eventId) !== oldest - 1) break;
      for (const event of events) {
        if (Number(event.eventId) >= oldest) continue;
        oldest = Number(event.eventId);
        yield event;
      }
      if (oldest === 1) return;
      nextPageToken = page?.nextPageToken;
    }
    const earlier: HistoryEvent[] = [];
    for await (const event of this.events()) {
      if (Number(event.eventId) >= oldest) break;
      earlier.push(event);
    }
    yield* earlier.reverse();
  }

  private get request() {
    const { workflowId, runId } = this.execution;
    return { namespace: this.client.options.namespace, execution: { workflowId, runId } };
  }
}
