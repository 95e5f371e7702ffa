import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  ContinueAsNew,
  defineQuery,
  isCancellation,
  setHandler,
  setWorkflowOptions,
  workflowInfo,
} from '@temporalio/workflow';
import { diagnose } from '../src/core/diagnosis';
import { messageOf, stackless } from '../src/core/errors';
import { runIdOf } from '../src/core/ids';
import { MAX_TASK_BYTES, textProblem } from '../src/core/limits';
import type { RunInput, WorkflowInput } from '../src/core/protocol';
import { CANCELLED, failed, RESET, RUNNING, type Ending, type Report } from '../src/core/report';
import { blankReport, carriedState, initialState, type RunState } from '../src/core/state';
import { chore, isReset } from './activities';
import { count } from './display';
import { openInbox } from './inbox';
import { loop } from './loop';
import { adoptContext } from './rollover';
import { Run } from './run';
import { wrapUp } from './wrap-up';

const reportQuery = defineQuery<Report>('report');

/** Runs an agent on a task. Only an answered run completes; any other fails with its report as the detail. */
export function agentRun(input: RunInput): Promise<Report>;
export async function agentRun(input: WorkflowInput | undefined): Promise<Report> {
  const id = runIdOf(workflowInfo().workflowId);
  const agent = String(input?.agent);
  let run: Run | undefined;
  setHandler(reportQuery, () => run?.report ?? blankReport(id, agent, RUNNING));

  let ending: Ending;
  try {
    const opened = await open(input);
    if ('ending' in opened) ending = opened.ending;
    else {
      run = new Run(opened.state);
      for (const message of opened.warnings ?? []) run.step({ kind: 'run', decision: 'warn', message });
      ending = await work(run);
    }
  } catch (error) {
    ending = endingOf(error);
  }

  if (ending === RESET) {
    // What this execution knows was rewound. The one that it replaced has the true spend.
    const replaced = await CancellationScope.nonCancellable(() =>
      chore('readReport', { id }, 'read the replaced run'),
    );
    return conclude({ ...replaced, ...RESET });
  }
  return conclude(run ? { ...run.report, ...ending } : blankReport(id, agent, ending));
}

// Temporal's default is to retry a bug for ever, in a run that can no longer even be cancelled.
setWorkflowOptions({ failureExceptionTypes: [Error] }, agentRun);

async function open(
  input: WorkflowInput | undefined,
): Promise<{ state: RunState; warnings?: string[] } | { ending: Ending }> {
  const { attempt, continuedFromExecutionRunId: previous, originalExecutionRunId: runId } = workflowInfo();
  if (attempt > 1) return { ending: RESET };
  if (typeof input?.agent !== 'string') {
    return { ending: failed('validation', 'The input must be like { "agent": "support", "task": "..." }.') };
  }
  if ('state' in input) return previous && previous !== input.from.runId ? { ending: RESET } : input;

  const problem = textProblem('task', input.task, MAX_TASK_BYTES);
  if (problem) return { ending: failed('validation', problem) };
  const frozen = await chore(
    'freezeAgent',
    { agent: input.agent, limits: input.limits, pool: input.pool, runId },
    `freeze ${input.agent}`,
  );
  return 'ending' in frozen ? frozen : { state: initialState(input, frozen), warnings: frozen.warnings };
}

async function work(run: Run): Promise<Ending> {
  openInbox(run);
  const landed = async () => {
    await adoptContext(run);
    return land(run, await loop(run));
  };
  for (;;) {
    const ending = await landed().catch(endingOf);
    if (ending === RESET) return ending;
    // A message that comes as the agent answers is not lost: the run goes on.
    const steered = () => ending.status === 'answered' && run.state.inbox.length > 0;
    if (!steered()) await close(run, ending);
    if (!steered()) return ending;
    run.show(RUNNING);
  }
}

/** A stop comes with its diagnosis and, if the agent asks for it, a last answer. */
async function land(run: Run, ending: Ending): Promise<Ending> {
  if (ending.status !== 'stopped') return ending;
  const diagnosis = diagnose(run.state, ending.reason);
  await wrapUp(run, ending.reason);
  return { ...ending, diagnosis };
}

function endingOf(error: unknown): Ending {
  if (error instanceof ContinueAsNew) throw error;
  if (isReset(error)) return RESET;
  if (isCancellation(error) && CancellationScope.current().consideredCancelled) return CANCELLED;
  return failed('unknown', `The run hit an unexpected error: ${messageOf(error)}`);
}

async function close(run: Run, ending: Ending): Promise<void> {
  run.step({ kind: 'run', decision: 'stop', message: ending.message });
  await run.loan?.giveBack();
  let recorded;
  while (recorded !== run.state.inbox) {
    recorded = run.state.inbox;
    await run.record(ending, carriedState(run.state));
  }
}

function conclude(report: Report): Report {
  count('runs_ended', 1, { agent: report.agent, status: report.status, reason: report.reason ?? 'none' });
  if (report.status === 'answered') return report;
  if (report.status === 'cancelled') throw new CancelledFailure(report.message);
  // Payload codecs do not cover a failure's message, and a provider's error can quote the task.
  const message =
    report.status === 'stopped' ? report.message : `The run failed (${report.reason}). Its report says why.`;
  throw stackless(
    ApplicationFailure.create({ message, type: report.reason, nonRetryable: true, details: [report] }),
  );
}
