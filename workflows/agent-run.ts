// One execution of a run, from its input to its report.
import { messageOf } from '../src/core/errors';
import { diagnose } from '../src/core/guard/diagnosis';
import { runOf } from '../src/core/ids';
import type { Carried, WorkflowInput } from '../src/core/run/input';
import type { Refused } from '../src/core/run/protocol';
import { failed, RESET, RUNNING, type Ending, type Report } from '../src/core/run/report';
import { blankReport, carriedState } from '../src/core/run/state';
import { adoptContext, begin } from './begin';
import { loop } from './loop';
import { wrapUp } from './model/wrap-up';
import { repay } from './pool/borrow';
import type { Rollover } from './rollover';
import { Run } from './run';
import type { Runtime } from './runtime/runtime';
import { listen } from './signals';

/** How an execution ends: with the run, or with the input of the execution that takes the run over. */
export type Outcome = { report: Report } | { next: Carried };

export async function executeRun(runtime: Runtime, input: WorkflowInput | undefined): Promise<Outcome> {
  const id = runOf(runtime.execution.workflowId);
  const agent = String(input?.agent);
  let run: Run | undefined;
  runtime.onReportQuery(() => run?.report ?? blankReport(id, agent, RUNNING));

  let ending: Ending;
  try {
    const begun = await begin(runtime, input);
    if ('ending' in begun) ending = begun.ending;
    else {
      run = new Run(runtime, begun.state);
      for (const message of begun.warnings) run.step({ kind: 'run', decision: 'warn', message });
      listen(run);
      const outcome = await work(run);
      if ('next' in outcome) return outcome;
      if ('ending' in outcome) run = undefined;
      ending = 'ending' in outcome ? outcome.ending : outcome;
    }
  } catch (error) {
    ending = endingOf(runtime, error);
  }

  let report = run?.report ?? blankReport(id, agent, ending);
  // What a reset execution knows was rewound. The one that it replaced has the true spend.
  if (ending === RESET)
    report = await runtime.runFree('readReport', { id }, 'read the replaced run', { evenIfCancelled: true });
  runtime.count('runs_ended', 1, {
    agent: report.agent,
    status: ending.status,
    reason: ending.reason ?? 'none',
  });
  return { report: { ...report, ...ending } };
}

async function work(run: Run): Promise<Ending | Rollover | Refused> {
  for (;;) {
    const outcome = await adoptAndLoop(run).catch((error) => endingOf(run.runtime, error));
    if (!('status' in outcome) || outcome === RESET) return outcome;
    // A message that comes as the agent answers is not lost: the run goes on.
    const hasMessage = () => outcome.status === 'answered' && run.state.inbox.length > 0;
    if (!hasMessage()) await close(run, outcome);
    if (!hasMessage()) return outcome;
    run.show(RUNNING);
  }
}

async function adoptAndLoop(run: Run): Promise<Ending | Rollover | Refused> {
  const outcome = (await adoptContext(run)) ?? (await loop(run));
  if (!('status' in outcome) || outcome.status !== 'stopped') return outcome;
  // A stop comes with its diagnosis and, if the agent asks for it, a last answer.
  const diagnosis = diagnose(run.state, outcome.reason);
  await wrapUp(run, outcome.reason);
  return { ...outcome, diagnosis };
}

const endingOf = (runtime: Runtime, error: unknown): Ending =>
  runtime.endingIn(error) ?? failed('unknown', `The run hit an unexpected error: ${messageOf(error)}`);

async function close(run: Run, ending: Ending): Promise<void> {
  run.step({ kind: 'run', decision: 'stop', message: ending.message });
  await repay(run);
  let recorded;
  while (recorded !== run.state.inbox) {
    recorded = run.state.inbox;
    await run.record(ending, carriedState(run.state));
  }
}
