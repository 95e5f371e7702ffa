// A run is a chain of workflow executions, joined by rollovers and resumes. This finds the links.
import {
  isGrpcServiceError,
  WorkflowNotFoundError,
  type Client,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { UsageError } from '../core/errors';
import { resumesOf, runIdOf, WORKFLOW_TYPE, workflowIdOf } from '../core/ids';
import type { Execution } from '../core/protocol';
import { History } from './history';

const GRPC_NOT_FOUND = 5;

/** For `catch`: turns "not found" into undefined. */
export function absent(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  if (isGrpcServiceError(error) && Number(error.code) === GRPC_NOT_FOUND) return undefined;
  throw error;
}

/** The latest execution with this workflow id, if Temporal has one. */
export const described = (
  client: Client,
  workflowId: string,
): Promise<WorkflowExecutionDescription | undefined> =>
  client.workflow.getHandle(workflowId).describe().catch(absent);

/** A string in Temporal's list filters. */
export const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** The newest execution of a run. */
export async function newest(client: Client, givenId: string): Promise<WorkflowExecutionDescription> {
  const id = runIdOf(givenId);
  const describe = (resumes: number) => described(client, workflowIdOf(id, resumes));
  let found = id === '' ? undefined : await describe(0);
  if (!found && id !== '') {
    // Retention deletes the older executions first.
    for await (const { workflowId } of client.workflow.list({
      query: `WorkflowId STARTS_WITH ${quoted(`${id}~`)}`,
      pageSize: 1,
    })) {
      found = await describe(resumesOf(workflowId));
      break;
    }
  }
  if (found?.type !== WORKFLOW_TYPE) {
    throw new UsageError(
      `There is no run "${id}" in namespace ${client.options.namespace}: loopfuse list shows those that exist. Check the id, and that TEMPORAL_ADDRESS names the right server.`,
    );
  }
  for (;;) {
    // Even after an open one, which may be a reset that has not yet found out.
    const next: WorkflowExecutionDescription | undefined = await describe(resumesOf(found.workflowId) + 1);
    if (!next) return found;
    found = next;
  }
}

/** The execution that tells the truth about a run: this one, unless a reset or a workflow retry made it. */
export async function genuine(client: Client, { workflowId, runId }: Execution) {
  let history = new History(client, { workflowId, runId });
  let start = await history.start();
  let replaced = false;
  const moveTo = async (runId: string) => {
    history = new History(client, { workflowId, runId });
    start = await history.start();
    replaced = true;
  };

  for (;;) {
    const { originalExecutionRunId: original, continuedExecutionRunId: previous, attempt, input } = start;
    const rolledOverFromReset = input && 'from' in input && input.from.runId !== previous;
    if (original && original !== history.execution.runId) await moveTo(original);
    else if (previous && ((attempt ?? 1) > 1 || rolledOverFromReset)) await moveTo(previous);
    else break;
  }
  while (replaced) {
    const next = (await history.lastEvent())?.workflowExecutionContinuedAsNewEventAttributes
      ?.newExecutionRunId;
    if (!next) break;
    await moveTo(next);
  }
  return { history, input: start.input, replaced };
}

/** Every execution up to this one that Temporal still has, oldest first. */
export async function lineage(client: Client, last: Execution): Promise<Execution[]> {
  const chain: Execution[] = [];
  for (let execution: Execution | undefined = last; execution;) {
    const start: Awaited<ReturnType<History['start']>> | undefined = await new History(client, execution)
      .start()
      .catch(absent);
    if (!start) break;
    chain.unshift(execution);
    execution = start.input && 'from' in start.input ? start.input.from : undefined;
  }
  return chain;
}
