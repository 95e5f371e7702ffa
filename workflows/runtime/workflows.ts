// The workflows as Temporal knows them: each gives the loop a runtime, and turns its outcome into Temporal's.
import {
  ApplicationFailure,
  CancelledFailure,
  continueAsNew,
  setWorkflowOptions,
  uuid4,
} from '@temporalio/workflow';
import { EMPTY_POOL, type Pool } from '../../src/core/budget/pool';
import { stackless } from '../../src/core/errors';
import type { JobInput } from '../../src/core/job/state';
import { withoutUndefined } from '../../src/core/json';
import type { RunInput, WorkflowInput } from '../../src/core/run/input';
import type { Ended, Report } from '../../src/core/run/report';
import { executeRun } from '../agent-run';
import { executeJob } from '../job/run-job';
import { servePool } from '../pool/budget-pool';
import { childReport } from '../subagents/child';
import { temporalRuntime } from './temporal';

/** Runs an agent on a task. Only an answered run completes; any other fails with its report as the detail. */
export function agentRun(input: RunInput): Promise<Report>;
export async function agentRun(input: WorkflowInput | undefined): Promise<Report> {
  const runtime = temporalRuntime();
  const outcome = await executeRun(runtime, input);
  return 'next' in outcome ? continueAsNew(outcome.next) : closeAs('run', outcome.report, runtime.cancelled);
}

/** Runs a job's items as children. It closes as a run does, and completes only if every item has answered. */
export async function agentJob(input: JobInput): Promise<Report> {
  const runtime = temporalRuntime();
  const outcome = await executeJob(runtime, input);
  return 'next' in outcome ? continueAsNew(outcome.next) : closeAs('job', outcome.report, runtime.cancelled);
}

function closeAs(kind: 'run' | 'job', report: Report, wasCancelled: boolean): Report {
  if (report.status === 'answered') return report;
  // Temporal lets only a workflow that was asked to close as cancelled, and a withdrawn subagent was not.
  if (report.status === 'cancelled' && wasCancelled) throw new CancelledFailure(report.message);
  // Payload codecs do not cover a failure's message, and a provider's error can quote the task.
  const message =
    report.status === 'failed'
      ? `The ${kind} failed (${report.reason}). Its report says why.`
      : report.message;
  throw stackless(
    ApplicationFailure.create({
      message,
      type: report.reason ?? report.status,
      nonRetryable: true,
      details: [report],
    }),
  );
}

// Temporal's default is to retry a bug for ever, in a run that can no longer even be cancelled.
setWorkflowOptions({ failureExceptionTypes: [Error] }, agentRun);
setWorkflowOptions({ failureExceptionTypes: [Error] }, agentJob);

/** A named, shared budget. It runs for ever, and its state is all that there is of the pool. */
export async function budgetPool(start: Pool = EMPTY_POOL): Promise<never> {
  return continueAsNew(await servePool(temporalRuntime(), start));
}

export interface ChildOptions {
  /** Default: a new id under the parent's. An id that has been used throws instead of being billed again. */
  id?: string;
  /** Default: the parent's, whose worker must then have loopfuse's activities. */
  taskQueue?: string;
}

/** Runs an agent as a child workflow. A stop or a failure is a report; the parent's own cancel throws, as usual. */
export async function runAgent<Output = unknown>(
  input: RunInput,
  options: ChildOptions = {},
): Promise<Ended<Output>> {
  const runtime = temporalRuntime();
  const {
    id = `${runtime.execution.workflowId.replaceAll('~', '-')}/${input.agent}-${uuid4().slice(0, 8)}`,
    taskQueue,
    ...misplaced
  } = options;
  // A limit or a pool that was put among the options is taken as meant, and the child checks anything else.
  const report = await childReport(runtime, id, { ...misplaced, ...withoutUndefined(input) }, taskQueue);
  if (report.status === 'cancelled' && runtime.cancelled) throw new CancelledFailure(report.message);
  return report as Ended<Output>;
}
