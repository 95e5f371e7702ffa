// The chunks of attachments, as Temporal keeps them.
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { hash } from '../../core/ids';
import type { Execution } from '../../core/run/input';
import { TemporalEntries } from '../../history/journal/temporal';
import type { OldChunk } from '../../history/store';

const CHUNK_TYPE = 'loopfuseFile';
const CHUNK_QUEUE = 'loopfuse-files-need-no-worker';
const DAY_MS = 86_400_000;

/**
 * Only a chunk's memo names its run, and memos cannot be searched. Queues can, on any cluster, so a run and those under
 * it keep to one of 256.
 */
const queueOf = (run: string) => `${CHUNK_QUEUE}.${hash(run.split('/')[0]!, 2)}`;

export async function putChunk(client: Client, workflowId: string, run: string, data: Uint8Array) {
  try {
    await client.workflow.start(CHUNK_TYPE, {
      workflowId,
      taskQueue: queueOf(run),
      args: [data],
      // A worker of 0.2.0 would release a chunk whose `run` it cannot find. No run's id holds a `#`.
      memo: run.includes('#') ? { shared: run } : { run },
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

export async function getChunk(client: Client, workflowId: string): Promise<Uint8Array | undefined> {
  for await (const entry of new TemporalEntries(client, { workflowId, runId: '' }).forwards())
    if (entry.kind === 'start') return (await entry.input()) as Uint8Array;
  return undefined;
}

export async function* oldChunks(client: Client, now: number): AsyncGenerator<OldChunk> {
  const { namespace } = client.options;
  const retentionMs = await client.workflowService.describeNamespace({ namespace }).then(
    ({ config }) => Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * 1000,
    () => 0,
  );
  const before = new Date(now - Math.max(retentionMs, DAY_MS)).toISOString();
  for await (const chunk of listChunks(client, `ExecutionStatus = 'Running' AND StartTime < '${before}'`)) {
    const handle = client.workflow.getHandle(chunk.workflowId, chunk.runId);
    // Another worker may have been first, and the next sweep tries again.
    yield { run: chunk.run, release: () => handle.terminate('Its run is gone.').catch(() => undefined) };
  }
}

/** Earlier releases put every chunk on the one queue. */
export const chunksNear = (client: Client, run: string) =>
  listChunks(client, `TaskQueue IN ('${queueOf(run)}', '${CHUNK_QUEUE}')`);

export async function* chunksNamed(client: Client, prefix: string): AsyncGenerator<Execution> {
  for await (const { workflowId, runId } of listed(client, `WorkflowId STARTS_WITH '${prefix}'`))
    yield { workflowId, runId };
}

async function* listChunks(client: Client, condition: string): AsyncGenerator<Execution & { run: string }> {
  for await (const { owner, ...chunk } of listed(client, condition)) {
    // One that was written through another payload codec is for that codec's workers.
    const run = await new TemporalEntries(client, chunk).decode({ payloads: [owner] }).catch(() => undefined);
    if (typeof run === 'string') yield { ...chunk, run };
  }
}

async function* listed(client: Client, condition: string) {
  const { namespace } = client.options;
  const query = `WorkflowType = '${CHUNK_TYPE}' AND ${condition}`;
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ namespace, query, nextPageToken });
    for (const { execution, memo } of page.executions) {
      const [workflowId, runId] = [String(execution?.workflowId), String(execution?.runId)];
      yield { workflowId, runId, owner: memo?.fields?.run ?? memo?.fields?.shared ?? {} };
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}
