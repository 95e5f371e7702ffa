import { randomBytes } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { UsageError } from '../core/errors';
import { hash } from '../core/fingerprint';
import { WORKFLOW_TYPE, workflowIdOf } from '../core/ids';
import { MAX_TASK_BYTES, textProblem } from '../core/limits';
import { startOptions } from '../core/operator';
import type { RunInput, WorkflowInput } from '../core/protocol';
import * as options from '../options';
import { described, genuine, newest } from './executions';
import { showPool } from './pools';

export function newRunId(agent: string): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll('-', '');
  return `${agent}-${day}-${randomBytes(4).toString('hex')}`;
}

export function checkSubmission(id: string, { agent, task, limits }: RunInput): void {
  options.parse(options.name, agent, 'Cannot use that agent name');
  options.parse(options.limits, limits ?? {}, 'Cannot use those limits');
  const problem = textProblem('task', task, MAX_TASK_BYTES);
  if (problem) throw new UsageError(problem);
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@+=/-]{0,199}$/u.test(id)) {
    throw new UsageError(
      'Cannot use that id: it must be up to 200 letters, digits and _ . : @ + = / -, starting with a letter or digit.',
    );
  }
}

/** False when the workflow id is taken. Temporal refuses a duplicate even after it has closed. */
export async function startExecution(
  client: Client,
  workflowId: string,
  taskQueue: string,
  input: WorkflowInput,
  task: string,
): Promise<boolean> {
  try {
    await client.workflow.start(WORKFLOW_TYPE, {
      workflowId,
      taskQueue,
      args: [input],
      ...startOptions(input.agent, task),
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** Starts a run, or attaches to the one that has this id, agent and task. True if it started one. */
export async function startRun(
  client: Client,
  id: string,
  taskQueue: string,
  input: RunInput,
): Promise<boolean> {
  checkSubmission(id, input);
  // A pool that does not exist is a mistake to report now, not a reason for the run to stop later.
  if (input.pool !== undefined) await showPool(client, input.pool);
  // Retention deletes a run's first execution before its resumes, and Temporal then forgets the id.
  const resumed = await described(client, workflowIdOf(id, 1));
  if (!resumed && (await startExecution(client, id, taskQueue, input, input.task))) return true;
  const first = (await genuine(client, await newest(client, id))).input;
  const taskHash = first && ('state' in first ? first.state.taskHash : hash(String(first.task)));
  if (first?.agent === input.agent && taskHash === hash(input.task)) return false;
  const difference = first?.agent === input.agent ? 'another task' : `agent "${first?.agent}"`;
  throw new UsageError(`The id "${id}" belongs to a run with ${difference}: choose another id.`);
}
