// Temporal's index of executions.
import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import { JOB_WORKFLOW_TYPE, WORKFLOW_TYPE } from '../../core/ids';
import { SEARCH_ATTRIBUTES, type Memo } from '../../core/run/display';
import { TemporalEntries } from '../../history/journal/temporal';
import type { ExecutionStatus, Indexed, IndexFilter } from '../../history/store';
import { searchable } from '../../server/search-attributes';

/** Temporal's `WorkflowExecutionStatus`. */
const FAILED = 3;

const STATUS_NAMES: Record<ExecutionStatus, string> = {
  RUNNING: 'Running',
  COMPLETED: 'Completed',
  FAILED: 'Failed',
  CANCELLED: 'Canceled',
  TERMINATED: 'Terminated',
  TIMED_OUT: 'TimedOut',
  CONTINUED_AS_NEW: 'ContinuedAsNew',
};

/** The client's own `list` would throw at a memo that it cannot decode. */
export async function* search(client: Client, filter: IndexFilter): AsyncGenerator<Indexed> {
  if (filter.forkOf && !(await searchable(client, [SEARCH_ATTRIBUTES.forkOf]))) return;
  const request = {
    namespace: client.options.namespace,
    query: await queryFor(client, filter),
    pageSize: 200,
  };
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ ...request, nextPageToken });
    for (const info of page.executions) {
      const execution = {
        workflowId: String(info.execution?.workflowId),
        runId: String(info.execution?.runId),
      };
      const memo = () => decodeMemo(new TemporalEntries(client, execution), info.memo).catch(() => undefined);
      yield { ...execution, failed: Number(info.status) === FAILED, open: !info.closeTime, memo };
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

export const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

async function queryFor(
  client: Client,
  { onlyJobs, statuses, run, idPrefix, notIdPrefixes = [], queuePrefix, forkOf, agent, reason }: IndexFilter,
) {
  // A run has no attributes until a worker has had it, and a terminated one never sets its reason.
  const hint = ({ name }: { name: string }, value?: string) =>
    value && `${name} = ${quoted(value)} OR ${name} IS NULL`;
  const hints = (agent || reason) && (await searchable(client));
  const terms = [
    `WorkflowType IN (${[JOB_WORKFLOW_TYPE, ...(onlyJobs ? [] : [WORKFLOW_TYPE])].map(quoted).join(', ')})`,
    statuses?.map((status) => `ExecutionStatus = '${STATUS_NAMES[status]}'`).join(' OR '),
    run && `WorkflowId = ${quoted(run)} OR WorkflowId STARTS_WITH ${quoted(`${run}~`)}`,
    idPrefix && `WorkflowId STARTS_WITH ${quoted(idPrefix)}`,
    ...notIdPrefixes.map((prefix) => `WorkflowId NOT STARTS_WITH ${quoted(prefix)}`),
    queuePrefix && `TaskQueue STARTS_WITH ${quoted(queuePrefix)}`,
    forkOf && `${SEARCH_ATTRIBUTES.forkOf.name} = ${quoted(forkOf)}`,
    hints && hint(SEARCH_ATTRIBUTES.agent, agent),
    hints && hint(SEARCH_ATTRIBUTES.reason, reason),
  ];
  return terms.flatMap((term) => (term ? `(${term})` : [])).join(' AND ');
}

async function decodeMemo(
  entries: TemporalEntries,
  memo?: temporal.api.common.v1.IMemo | null,
): Promise<Memo> {
  const fields = Object.entries(memo?.fields ?? {}).map(
    async ([name, payload]) => [name, await entries.decode({ payloads: [payload] })] as const,
  );
  return Object.fromEntries(await Promise.all(fields));
}
