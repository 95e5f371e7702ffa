// The chunks of attachments, as Temporal keeps them.
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { TemporalEntries } from '../../history/journal/temporal';
import type { OldChunk } from '../../history/store';

const CHUNK_TYPE = 'loopfuseFile';
const CHUNK_QUEUE = 'loopfuse-files-need-no-worker';
const DAY_MS = 86_400_000;

export async function putChunk(client: Client, workflowId: string, run: string, data: Uint8Array) {
  try {
    await client.workflow.start(CHUNK_TYPE, {
      workflowId,
      taskQueue: CHUNK_QUEUE,
      args: [data],
      memo: { run },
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
  const query = `WorkflowType = '${CHUNK_TYPE}' AND ExecutionStatus = 'Running' AND StartTime < '${before}'`;
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ namespace, query, nextPageToken });
    for (const { execution, memo } of page.executions) {
      const [workflowId, runId] = [String(execution?.workflowId), String(execution?.runId)];
      // One that was written through another payload codec is for that codec's workers.
      const run = await new TemporalEntries(client, { workflowId, runId })
        .decode({ payloads: [memo?.fields?.run ?? {}] })
        .catch(() => undefined);
      const handle = client.workflow.getHandle(workflowId, runId);
      // Another worker may have been first, and the next sweep tries again.
      const release = () => handle.terminate('Its run is gone.').catch(() => undefined);
      if (typeof run === 'string') yield { run, release };
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}
