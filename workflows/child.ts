import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  ChildWorkflowFailure,
  executeChild,
  isCancellation,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { WORKFLOW_TYPE } from '../src/core/ids';
import { startOptions } from '../src/core/operator';
import type { RunInput } from '../src/core/protocol';
import { CANCELLED, type Report } from '../src/core/report';
import { blankReport } from '../src/core/state';
import { chore } from './activities';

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
): Promise<Report<Output>> {
  const {
    id = `${workflowInfo().workflowId.replaceAll('~', '-')}/${input.agent}-${uuid4().slice(0, 8)}`,
    taskQueue,
  } = options;
  const report = await childReport(input, { id, taskQueue });
  if (report.status === 'cancelled' && CancellationScope.current().consideredCancelled)
    throw new CancelledFailure(report.message);
  return report as Report<Output>;
}

export async function childReport(
  input: RunInput,
  { id, taskQueue }: ChildOptions & { id: string },
): Promise<Report> {
  if (CancellationScope.current().consideredCancelled) return blankReport(id, input.agent, CANCELLED);
  try {
    return await executeChild<(input: RunInput) => Promise<Report>>(WORKFLOW_TYPE, {
      ...startOptions(input.agent, input.task),
      workflowId: id,
      taskQueue,
      args: [input],
      // A cancel lets the child record its spend, which a termination would not.
      parentClosePolicy: 'REQUEST_CANCEL',
    });
  } catch (error) {
    if (!(error instanceof ChildWorkflowFailure) && !isCancellation(error)) throw error;
    const { cause } = error as ChildWorkflowFailure;
    const report =
      cause instanceof ApplicationFailure ? (cause.details?.[0] as Report | undefined) : undefined;
    return (
      report ?? CancellationScope.nonCancellable(() => chore('readReport', { id }, `read ${id}`, taskQueue))
    );
  }
}
