// Temporal's index of executions. It lags a little, so it finds candidates and decides nothing.
import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { privateQueue, runIdOf, WORKFLOW_TYPE } from '../core/ids';
import { startOptions, type Memo } from '../core/operator';
import type { RunInput } from '../core/protocol';
import { quoted } from './executions';
import { History } from './history';

export interface Indexed {
  id: string;
  failed: boolean;
  /** Undefined when it was written through another payload codec. */
  memo?: Memo;
}

/** Temporal's `WorkflowExecutionStatus`. */
const FAILED = 3;

/** The executions of `agentRun` that fit every term. The client's own `list` throws at a memo that it cannot decode. */
export async function* indexed(client: Client, terms: string[]): AsyncGenerator<Indexed> {
  const query = [`WorkflowType = ${quoted(WORKFLOW_TYPE)}`, ...terms].join(' AND ');
  const request = { namespace: client.options.namespace, query, pageSize: 200 };
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ ...request, nextPageToken });
    for (const info of page.executions) {
      const memo = await memoOf(client, info).catch(() => undefined);
      yield { id: runIdOf(String(info.execution?.workflowId)), failed: Number(info.status) === FAILED, memo };
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

async function memoOf(
  client: Client,
  { execution, memo }: temporal.api.workflow.v1.IWorkflowExecutionInfo,
): Promise<Memo> {
  const history = new History(client, {
    workflowId: String(execution?.workflowId),
    runId: String(execution?.runId),
  });
  const fields = Object.entries(memo?.fields ?? {}).map(
    async ([name, payload]) => [name, await history.decode({ payloads: [payload] })] as const,
  );
  return Object.fromEntries(await Promise.all(fields));
}

/** An open run that the `run` command began with this agent and task, such as one whose process has died. */
export async function openTwin(client: Client, { agent, task }: RunInput): Promise<string | undefined> {
  const wanted = startOptions(agent, task).memo;
  const terms = ["ExecutionStatus = 'Running'", `TaskQueue STARTS_WITH ${quoted(privateQueue(''))}`];
  for await (const { id, memo } of indexed(client, terms)) {
    if (memo?.agent === agent && memo.task === wanted.task) return id;
  }
  return undefined;
}
