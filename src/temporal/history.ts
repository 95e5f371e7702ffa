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
    yield* paged((page) => {
      const read = () =>
        client.workflowService.getWorkflowExecutionHistory({
          ...this.request,
          ...page,
          waitNewEvent: follow,
        });
      // The client never takes its listener off a signal, so each call gets one of its own.
      return signal ? client.withAbortSignal(AbortSignal.any([signal]), read) : read();
    });
  }

  eventsBackwards(): AsyncGenerator<HistoryEvent> {
    return paged((page) =>
      this.client.workflowService.getWorkflowExecutionHistoryReverse({ ...this.request, ...page }),
    );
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

interface HistoryPage {
  history?: temporal.api.history.v1.IHistory | null;
  nextPageToken?: Uint8Array | null;
}

/** Pages start small and grow, since most readers stop within a few events. */
async function* paged(
  read: (page: { nextPageToken?: Uint8Array | null; maximumPageSize: number }) => Promise<HistoryPage>,
) {
  let page: HistoryPage = {};
  let maximumPageSize = 4;
  do {
    page = await read({ nextPageToken: page.nextPageToken, maximumPageSize });
    yield* page.history?.events ?? [];
    maximumPageSize = Math.min(maximumPageSize * 4, 256);
  } while (page.nextPageToken?.length);
}
