// Reads an execution's history as the activities of protocol.ts, decoding only what is asked for.
import type { Client } from '@temporalio/client';
import { fromPayloadsAtIndex, type SerializationContext } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import {
  activityType,
  type Activities,
  type Checkpoint,
  type Execution,
  type WorkflowInput,
} from '../core/protocol';

export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;
type Payloads = temporal.api.common.v1.IPayloads | null | undefined;

export type Recorded = {
  [Name in keyof Activities]: {
    name: Name;
    activityId: string;
    input(): Promise<Parameters<Activities[Name]>[0]>;
    /** Undefined when the activity is in flight or was lost. */
    output(): Promise<Awaited<ReturnType<Activities[Name]>> | undefined>;
  };
}[keyof Activities];

/** In batches of events, up to the server's most. Pages start small, since most readers stop within a few. */
const PAGE_SIZES = [8, 48, 256];

export class History {
  constructor(
    private readonly client: Client,
    readonly execution: Execution,
  ) {}

  /** The events from the first. With `follow`, it waits for more until the execution closes. */
  async *events({
    follow = false,
    signal,
  }: { follow?: boolean; signal?: AbortSignal } = {}): AsyncGenerator<HistoryEvent> {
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
   * Never asks for a second page backwards. After a crash the server's database can hold events that were never
   * committed, and if a page ends on one of those, every request for the next page fails.
   */
  async *eventsBackwards(): AsyncGenerator<HistoryEvent> {
    let oldest = Infinity;
    for (const maximumPageSize of PAGE_SIZES) {
      const request = { ...this.request, maximumPageSize };
      const { history } = await this.client.workflowService.getWorkflowExecutionHistoryReverse(request);
      for (const event of history?.events ?? []) {
        if (Number(event.eventId) >= oldest) continue;
        oldest = Number(event.eventId);
        yield event;
      }
      if (oldest === 1) return;
    }
    const earlier: HistoryEvent[] = [];
    for await (const event of this.events()) {
      if (Number(event.eventId) >= oldest) break;
      earlier.push(event);
    }
    yield* earlier.reverse();
  }

  /** The activities, newest first, so that a reader who needs little reads little. */
  async *activitiesBackwards(): AsyncGenerator<Recorded> {
    const completions = new Map<string, HistoryEvent>();
    for await (const event of this.eventsBackwards()) {
      const completed = event.activityTaskCompletedEventAttributes;
      if (completed) completions.set(String(completed.scheduledEventId), event);
      const activity = this.activityOf(event, completions.get(String(event.eventId)));
      if (!activity) continue;
      completions.delete(String(event.eventId));
      yield activity;
    }
  }

  activityOf(event: HistoryEvent, completion?: HistoryEvent): Recorded | undefined {
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (!scheduled) return undefined;
    const activityId = String(scheduled.activityId);
    const result = completion?.activityTaskCompletedEventAttributes?.result;
    return {
      name: scheduled.activityType?.name?.replace(activityType(''), ''),
      activityId,
      input: () => this.decodeFor(activityId, scheduled.input),
      output: () => this.decodeFor(activityId, result),
    } as Recorded;
  }

  async start() {
    for await (const event of this.events()) {
      const started = event.workflowExecutionStartedEventAttributes;
      if (started) return { ...started, input: await this.decode<WorkflowInput | undefined>(started.input) };
    }
    throw new Error(`The history of ${this.execution.workflowId} is empty.`);
  }

  async lastEvent(): Promise<HistoryEvent | undefined> {
    for await (const event of this.eventsBackwards()) return event;
    return undefined;
  }

  decodeFor<T>(activityId: string, encoded: Payloads): Promise<T> {
    return this.decode(encoded, { ...this.workflowContext, type: 'activity', activityId, isLocal: false });
  }

  async decode<T>(encoded: Payloads, context: SerializationContext = this.workflowContext): Promise<T> {
    const { payloadCodecs, payloadConverter } = this.client.options.loadedDataConverter;
    let payloads = encoded?.payloads ?? [];
    for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
    return fromPayloadsAtIndex(payloadConverter, 0, payloads, context);
  }

  private get request() {
    const { workflowId, runId } = this.execution;
    return { namespace: this.client.options.namespace, execution: { workflowId, runId } };
  }

  private get workflowContext() {
    return {
      type: 'workflow',
      namespace: this.client.options.namespace,
      workflowId: this.execution.workflowId,
    } as const;
  }
}

export async function checkpointOf(activity: Recorded): Promise<Checkpoint | undefined> {
  const { name } = activity;
  return name === 'callModel' || name === 'runTool' || name === 'recordMilestone'
    ? (await activity.input()).checkpoint
    : undefined;
}
