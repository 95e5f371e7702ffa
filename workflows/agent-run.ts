// One execution of a run, from its input to its report.
import { messageOf } from '../src/core/errors';
import { withChecksCause } from '../src/core/finishing/check';
import { diagnose } from '../src/core/guard/diagnosis';
import { runOf } from '../src/core/ids';
import { isRecord } from '../src/core/json';
import { milestoneLabel, taskLine } from '../src/core/run/display';
import {
  actOf,
  isCarried,
  jobLoanOf,
  labelsOf,
  type Carried,
  type WorkflowInput,
} from '../src/core/run/input';
import { withLendersFix } from '../src/core/run/limits';
import type { Refused } from '../src/core/run/protocol';
import { failed, RESET, RUNNING, type Ending, type Report, type Standing } from '../src/core/run/report';
import { blankReport, carriedState, withUnreadSteers } from '../src/core/run/state';
import { withFact } from '../src/core/run/upgrade';
import { oneLine } from '../src/core/text';
import { archive, isArchiveDue, isKept } from './conversation/archive';
import { adoptContext, begin } from './begin';
import {
  endReply,
  goesOn,
  hasWaitingMessage,
  isWoken,
  isWokenInTime,
  pauseAfter,
} from './conversation/messages';
import { Display } from './display';
import { tellJob } from './job/item';
import { loop } from './loop';
import { wrapUp } from './model/answer';
import { listen } from './people/signals';
import { repay, repayOldPools } from './pool/borrow';
import { refreshAgent } from './conversation/refresh';
import type { Rollover } from './rollover';
import { Run } from './run';
import type { Runtime } from './runtime/runtime';
import { waitForBills } from './conversation/stop';

/** How an execution ends: with the run, or with the input of the execution that takes the run over. */
export type Outcome = { report: Report } | { next: Carried };

export async function executeRun(runtime: Runtime, input: WorkflowInput | undefined): Promise<Outcome> {
  const id = runOf(runtime.execution.workflowId);
  const agent = String(input?.agent);
  let run: Run | undefined;
  let final: Report | undefined = undefined;
  let isShown = false;
  runtime.onReportQuery(() => final ?? run?.report ?? blankReport(id, agent, RUNNING));

  let ending: Ending;
  try {
    const begun = await begin(runtime, input);
    if ('ending' in begun) ending = withFact(begun.ending);
    else {
      run = new Run(runtime, begun.state, taskShown(input));
      for (const text of begun.warnings) run.note({ code: 'setup-warning', text }, 'warn');
      run.noteAct(actOf(input));
      listen(run);
      const outcome = await work(run);
      if ('next' in outcome) return outcome;
      if ('ending' in outcome) run = undefined;
      ending = 'ending' in outcome ? withFact(outcome.ending) : outcome;
      isShown = run !== undefined && ending !== RESET;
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
  final = { ...report, ...ending };
  if (run && ending !== RESET) final = withUnreadSteers(final, run.state);
  if (!isShown && runtime.patched('show-every-ending'))
    await showEnding(runtime, final, input, ending === RESET ? undefined : run);
  const job = jobLoanOf(runtime.execution.workflowId, input);
  if (job) await tellJob(runtime, job.id, final, run?.state);
  return { report: final };
}

/** Undefined for a carried state, whose task only the memo has. */
function taskShown(input: WorkflowInput | undefined): string | null | undefined {
  if (isCarried(input)) return undefined;
  return typeof input?.task === 'string' || Array.isArray(input?.task) ? taskLine(input.task) : null;
}

/** An execution that was refused or reset would otherwise go on showing what it was started with, or rewound to. */
async function showEnding(
  runtime: Runtime,
  report: Report,
  input: WorkflowInput | undefined,
  run?: Run,
): Promise<void> {
  const index = await runtime
    .runFree('checkSearchable', {}, milestoneLabel(report as Standing, report), { evenIfCancelled: true })
    .catch(() => ({ searchable: false }));
  // The input may hold anything, and Temporal refuses a long attribute.
  const agent = typeof input?.agent === 'string' ? oneLine(input.agent, 200) : '(none)';
  const task = report.reason === 'validation' ? (taskShown(input) ?? null) : taskShown(input);
  const pool =
    report.pool ?? (isRecord(input) && typeof input.pool === 'string' ? oneLine(input.pool, 200) : undefined);
  new Display(runtime, () => index, task, run?.books).refresh({
    ...report,
    agent,
    pool,
    labels: report.labels ?? labelsOf(input),
  });
}

async function work(run: Run): Promise<Ending | Rollover | Refused> {
  /** The answer that a steer came too late for, while the model has not replied to that steer. */
  let answer: { ending: Ending; turns: number } | undefined;
  let setbacks = 0;
  for (;;) {
    const isAnswered = () => answer?.turns === run.state.turns && !run.family.braked && run.isCurrent;
    let outcome = await adoptAndLoop(run, isAnswered).catch((error) => endingOf(run.runtime, error));
    if (!('status' in outcome) || outcome === RESET) return outcome;
    if (outcome.status === 'failed' && run.state.conversation?.between && isKept(run)) {
      await pauseAfter(run, outcome, setbacks++);
      continue;
    }
    setbacks = 0;
    const stands = outcome.status !== 'cancelled' && isAnswered();
    if (stands) {
      run.note({ code: 'answer-stands', cause: outcome.fact }, 'warn');
      outcome = answer!.ending;
    }
    answer = undefined;
    const ending = outcome;
    // A message that comes as the agent answers is not lost: the run goes on.
    const hasMessage = () =>
      ending.status === 'answered' &&
      !stands &&
      (run.state.inbox.length > 0 || Boolean(run.state.conversation?.unread));
    if (!hasMessage()) {
      if (goesOn(run, ending)) {
        await reply(run, ending);
        if (run.state.rules.timeouts.conversationMs !== undefined && (await expires(run, ending)))
          return ending;
        continue;
      }
      const mayGoOn = ending.status !== 'cancelled' && !run.state.conversation?.between && !run.family.braked;
      await close(run, ending);
      if (!hasMessage() && !(mayGoOn && hasWaitingMessage(run))) return ending;
    }
    const { conversation, turns } = run.state;
    if (ending.status === 'answered' && !conversation?.unread && !conversation?.between)
      answer = { ending, turns };
    run.show(RUNNING);
  }
}

async function adoptAndLoop(run: Run, isAnswered: () => boolean): Promise<Ending | Rollover | Refused> {
  const { context, conversation } = run.state;
  const refused = await adoptContext(run);
  if (refused) return refused;
  if (isArchiveDue(run)) await archive(run);
  // The execution before may have ended between coming to a message and preparing for it.
  const isUnprepared = context !== run.state.context && conversation?.unread;
  const unready = (isUnprepared || run.state.agentDue) && !conversation?.between && (await refreshAgent(run));
  if (unready) return unready;
  if (run.state.poolsLeft?.length) await repayOldPools(run);
  const outcome = await loop(run);
  if (!('status' in outcome) || outcome.status !== 'stopped' || isAnswered()) return outcome;
  if (outcome.reason === 'interrupted') return outcome;
  // A stop comes with its diagnosis and, if the agent asks for it, a last answer.
  const diagnosis = withLendersFix(diagnose(run.state, outcome.reason), outcome, run.state.rules.pool);
  await wrapUp(run, outcome.reason);
  return { ...outcome, diagnosis: withChecksCause(diagnosis, run.state, outcome) };
}

const endingOf = (runtime: Runtime, error: unknown): Ending =>
  runtime.endingIn(error) ?? failed('unknown', { code: 'unexpected-error', text: messageOf(error) });

/** Ends one reply of a conversation. Its whole state is left out, or each message would store more than the last. */
async function reply(run: Run, ending: Ending): Promise<void> {
  run.note(ending.fact, 'stop');
  await repay(run);
  const facts = endReply(run, ending);
  await run.record(ending, { ...facts, more: isWoken(run) || undefined });
  run.notify('onEnd', ending);
  if (!run.state.billsDue) return;
  await waitForBills(run, () => isWoken(run));
  if (isWoken(run)) return;
  run.show(ending);
  await repay(run);
}

/** Closes a conversation that stays idle for `timeouts.conversation`, with the ending of its last reply. */
async function expires(run: Run, ending: Ending): Promise<boolean> {
  // The loop meets a cancel again, and ends the conversation with it.
  if (await isWokenInTime(run).catch(() => true)) return false;
  if (run.notices.areOpen) await run.notices.delivered();
  await run.record(ending, { state: carriedState(run.state) });
  return !isWoken(run);
}

async function close(run: Run, ending: Ending): Promise<void> {
  if (run.state.billsDue) await waitForBills(run);
  while (run.family.sending) await run.family.sending;
  for (const text of withUnreadSteers(run.report, run.state).unreadSteers ?? [])
    run.note({ code: 'steer-unread', text }, 'warn');
  run.note(ending.fact, 'stop');
  await repay(run);
  run.notify('onEnd', ending);
  if (run.notices.areOpen) await run.notices.delivered();
  const facts = endReply(run, ending);
  let recorded;
  while (recorded?.inbox !== run.state.inbox || recorded.conversation !== run.state.conversation) {
    recorded = run.state;
    await run.record(ending, { ...facts, state: carriedState(run.state) });
  }
}
