// Calls that finish in one workflow task go on in the order of their promise hops, which a replay must repeat.
// So an `await` or a `then` that is added to one method here, and not to the others, can break old histories.
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowFailure,
  condition,
  defineQuery,
  defineSignal,
  executeChild,
  getExternalWorkflowHandle,
  isCancellation,
  log,
  metricMeter,
  patched,
  scheduleActivity,
  setCurrentDetails,
  setDefaultSignalHandler,
  setHandler,
  sleep,
  startChild,
  TimeoutFailure,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import { WORKFLOW_TYPE } from '../../src/core/ids';
import { SEARCH_ATTRIBUTES, startOptions, type Attributes } from '../../src/core/run/display';
import type { RunInput } from '../../src/core/run/input';
import {
  activityType,
  DEAD_WORKER_FAILURE,
  heartbeatTimeoutFor,
  RESET_FAILURE,
  VIA_SDK,
  type ActivityName,
  type InputOf,
  type ModelRequest,
  type OutputOf,
} from '../../src/core/run/protocol';
import { CANCELLED, RESET, type Report } from '../../src/core/run/report';
import { oneLine } from '../../src/core/text';
import {
  COUNTERS,
  FREE_RETRIES,
  type Lost,
  type PaidActivity,
  type Runtime,
  type Shielding,
  type View,
} from './runtime';

/** These may copy a repository, and run its setup or its tests. */
const SLOW: ActivityName[] = ['freezeAgent', 'prepareMessage', 'changeModel', 'checkDone'];

/** The runtime of the current workflow, cancelled with the current scope. */
export function temporalRuntime(): Runtime {
  const scope = CancellationScope.current();
  const info = workflowInfo();
  let heartbeatTimeout = heartbeatTimeoutFor();
  return {
    execution: {
      workflowId: info.workflowId,
      id: info.originalExecutionRunId,
      previousId: info.continuedFromExecutionRunId,
      attempt: info.attempt,
      isChild: info.parent !== undefined,
      memo: info.memo,
    },
    get cancelled() {
      return scope.consideredCancelled;
    },
    now: () => Date.now(),
    random: () => Math.random(),
    patched,
    stepAside() {
      // Whatever is thrown fails the workflow. Only this fails the task, which Temporal then offers again.
      void Promise.reject(
        new Error('A later release of loopfuse wrote this, so this worker leaves it alone.'),
      );
      return new Promise(() => {});
    },
    historySize() {
      const { historyLength, historySize, continueAsNewSuggested } = workflowInfo();
      return { events: historyLength, bytes: historySize, nearlyFull: continueAsNewSuggested };
    },

    expectHeartbeats: (everyMs) => (heartbeatTimeout = heartbeatTimeoutFor(everyMs)),
    runFree: (name, input, summary, { taskQueue, ...shielding } = {}) =>
      shielded(shielding, () =>
        schedule(name, input, summary, {
          taskQueue,
          heartbeatTimeout,
          startToCloseTimeout: SLOW.includes(name) ? '1h' : '10m',
          retry: FREE_RETRIES,
        }),
      ),
    runAtMostOnce: (name, input, summary, deadlineMs) =>
      runAtMostOnce(name, input, summary, { deadlineMs, heartbeatTimeout }),
    runChild,
    startItem,

    sleep: (ms, summary) =>
      sleep(ms, { summary }).catch((error) => {
        if (!isCancellation(error)) throw error;
      }),
    until: (done, ms, { summary, ...shielding } = {}) =>
      shielded(shielding, () =>
        ms === undefined ? condition(done).then(done) : condition(done, ms, { summary }),
      ),
    endingIn: (error) =>
      isReset(error) ? RESET : isCancellation(error) && scope.consideredCancelled ? CANCELLED : undefined,

    onSignal: (name, handler) => setHandler(defineSignal<[unknown]>(name), handler),
    onOtherSignal: (handler) => setDefaultSignalHandler(handler),
    signal: (workflowId, name, input, shielding = {}) =>
      shielded(shielding, () => getExternalWorkflowHandle(workflowId).signal(name, input)),
    onReportQuery: (handler) => setHandler(defineQuery<Report>('report'), handler),

    show,
    log: (step) => log.info('step', { step }),
    count: (counter, value, tags) =>
      metricMeter.createCounter(`loopfuse_${counter}`, undefined, COUNTERS[counter]).add(value, tags),
  };
}

const shielded = <T>({ evenIfCancelled }: Shielding, work: () => Promise<T>) =>
  evenIfCancelled ? CancellationScope.nonCancellable(work) : work();

const isViaSdk = (input: unknown) => (input as Partial<ModelRequest> | undefined)?.route?.via !== undefined;

/** Nothing was sent, so the run asks again as it does after waiting for its turn, without using a retry. */
const LEFT_BY_OLD_WORKER = {
  fault: {
    errorClass: 'transient',
    message: 'A worker of an earlier release cannot call this model.',
    unbilled: true,
    held: true,
  },
  elapsedMs: 0,
} satisfies OutputOf<'callModel'>;

function schedule<Name extends ActivityName>(
  name: Name,
  input: InputOf<Name>,
  summary: string,
  options: ActivityOptions,
) {
  return scheduleActivity<OutputOf<Name>>(activityType(name) + (isViaSdk(input) ? VIA_SDK : ''), [input], {
    summary: oneLine(summary, 120),
    ...options,
  });
}

async function runAtMostOnce<Name extends PaidActivity>(
  name: Name,
  input: InputOf<Name>,
  summary: string,
  { deadlineMs, heartbeatTimeout }: { deadlineMs: number; heartbeatTimeout: number },
): Promise<OutputOf<Name> | Lost> {
  try {
    return await schedule(name, input, summary, {
      // The activity keeps the deadline itself, so that it can say what happened.
      startToCloseTimeout: deadlineMs + heartbeatTimeout,
      heartbeatTimeout,
      retry: { maximumAttempts: 1 },
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    });
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isReset(error)) throw error;
    const { cause, activityId } = error;
    if (isViaSdk(input) && cause instanceof ApplicationFailure && cause.type === 'NotFoundError')
      return LEFT_BY_OLD_WORKER as OutputOf<Name>;
    const certain = cause instanceof ApplicationFailure && cause.type === DEAD_WORKER_FAILURE;
    const details: unknown =
      cause instanceof TimeoutFailure ? cause.lastHeartbeatDetails : certain ? cause.details?.[0] : undefined;
    return { lost: String(cause?.message), activityId: String(activityId), details, certain, elapsedMs: 0 };
  }
}

const runChild: Runtime['runChild'] = async (id, input, taskQueue) => {
  try {
    return await executeChild<(input: RunInput) => Promise<Report>>(WORKFLOW_TYPE, {
      ...startOptions(input, input.task),
      workflowId: id,
      taskQueue,
      args: [input],
      // A cancel lets the child record its spend, which a termination would not.
      parentClosePolicy: 'REQUEST_CANCEL',
    });
  } catch (error) {
    if (!(error instanceof ChildWorkflowFailure) && !isCancellation(error)) throw error;
    const { cause } = error as ChildWorkflowFailure;
    return cause instanceof ApplicationFailure ? (cause.details?.[0] as Report | undefined) : undefined;
  }
};

const startItem: Runtime['startItem'] = async (workflowId, input, task) => {
  const options = { ...startOptions(input, task), workflowId, parentClosePolicy: 'ABANDON' } as const;
  try {
    await CancellationScope.nonCancellable(() => startChild(WORKFLOW_TYPE, { ...options, args: [input] }));
  } catch (error) {
    if ((error as Error).name !== 'WorkflowExecutionAlreadyStartedError') throw error;
  }
};

const isReset = (error: unknown) =>
  error instanceof ActivityFailure &&
  error.cause instanceof ApplicationFailure &&
  error.cause.type === RESET_FAILURE;

function show({ details, memo, attributes }: View): void {
  if (details !== undefined) setCurrentDetails(details);
  if (memo) upsertMemo(memo);
  if (!attributes) return;
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  upsertSearchAttributes(
    given.map(([name, value]: [string, unknown]) => ({
      key: SEARCH_ATTRIBUTES[name as keyof Attributes],
      value,
    })) as Parameters<typeof upsertSearchAttributes>[0],
  );
}
