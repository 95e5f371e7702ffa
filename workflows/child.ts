import {
  ApplicationFailure,
  ChildWorkflowFailure,
  executeChild,
  isCancellation,
  uuid4,
  workflowInfo,
  CancellationScope,
} from '@temporalio/workflow';
import { WORKFLOW_TYPE } from '../src/core/ids';
import type { RunInput } from '../src/core/protocol';
import type { Report } from '../src/core/report';
import { chore } from './activities';

export interface ChildOptions {
  /** Default: a new id under the parent's. An id that has been used fails instead of being billed again. */
  id?: string;
  /** Default: the parent's, whose worker must then have loopfuse's activities. */
  taskQueue?: string;
}

/** Runs an agent as a child workflow. A stop or a failure is a report; only the parent's own cancel throws. */
export async function runAgent(input: RunInput, options: ChildOptions = {}): Promise<Report> {
  const {
    id = `${workflowInfo().workflowId.replaceAll('~', '-')}/${input.agent}-${uuid4().slice(0, 8)}`,
    taskQueue,
  } = options;
  try {
    return await executeChild<(input: RunInput) => Promise<Report>>(WORKFLOW_TYPE, {
      workflowId: id,
      taskQueue,
      args: [input],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      // A cancel lets the child record its spend, which a termination would not.
      parentClosePolicy: 'REQUEST_CANCEL',
    });
  } catch (error) {
    if (
      !(error instanceof ChildWorkflowFailure) ||
      (isCancellation(error) && CancellationScope.current().consideredCancelled)
    )
      throw error;
    const report =
      error.cause instanceof ApplicationFailure
        ? (error.cause.details?.[0] as Report | undefined)
        : undefined;
    return report ?? chore('readReport', { id }, `read ${id}`, taskQueue);
  }
}
