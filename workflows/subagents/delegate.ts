import type { Amount } from '../../src/core/budget/ledger';
import { toUsd } from '../../src/core/budget/money';
import { stoppedBy } from '../../src/core/conversation/stop';
import { childIdOf } from '../../src/core/ids';
import { effectsInherited, subagentEnded, subagentStarted } from '../../src/core/run/calls';
import { forThisFormat } from '../../src/core/run/format';
import type { Delegated } from '../../src/core/run/input';
import { MAX_TASK_BYTES, ownRoom, roomInJob, roomOf } from '../../src/core/run/limits';
import { RUNNING } from '../../src/core/run/report';
import { blankReport, listenerOf, scopeOf, toolOf } from '../../src/core/run/state';
import { childResult, keptByParent, shareOf } from '../../src/core/subagents/shares';
import { textFault } from '../../src/core/text';
import type { ToolCall } from '../../src/core/tools/calls';
import { invalidCall, refusal, type ToolError, type ToolResult } from '../../src/core/tools/results';
import { lenderOf, sharesFiles } from '../../src/core/workspace/transitions';
import { borrowFromJob } from '../job/item';
import { borrow } from '../pool/borrow';
import type { Run } from '../run';
import { takeFilesBack } from '../workspace';
import { childReport } from './child';
import { waitingForSubagents } from './family';

interface Delegation {
  call: ToolCall;
  task: string;
  share: Amount;
  /** The part of the share that the parent's ledger holds. Tokens count only under a limit. */
  held: Amount;
}

interface SubagentEnd {
  result: ToolResult;
  /** A new message withdrew a call of its own, which ended it. */
  isWithdrawn?: boolean;
}

/** Runs neighbouring subagent calls together, each within a reservation from the parent. `turn` is all of the turn's calls. */
export async function delegate(run: Run, calls: ToolCall[], turn: ToolCall[]): Promise<SubagentEnd[]> {
  const { says, subagents } = run.book;
  const limitsOf = (call: ToolCall) => toolOf(run.state, call.name)?.subagent;
  const allowed = turn.filter(limitsOf).slice(0, subagents.mostInTurn);
  const kept = keptByParent(run.state, turn.length);
  const sharesOf = (room: Amount) => calls.map((call) => shareOf(room, kept, calls.length, limitsOf(call)!));
  const termsIn = (room: Amount) => ({
    want: sharesOf(room).reduce((sum, { nano }) => sum + Math.max(0, nano), kept.nano),
    atLeast: kept.nano,
  });
  if (run.state.job) await borrowFromJob(run, termsIn(ownRoom(run.state)));
  await borrow(run, { ...termsIn(roomInJob(run.state)), forLong: true });
  if (run.interruption) return [];

  const plans = sharesOf(roomOf(run.state)).map((share, at): Delegation | ToolError => {
    const call = calls[at]!;
    const task = (call.input as { task?: unknown } | null)?.task;
    const fault = textFault(task, MAX_TASK_BYTES);
    if (fault) return invalidCall(says.badTask[fault]);
    if (!allowed.includes(call)) return refusal(says, 'no-room', says.tooManySubagents(subagents.mostInTurn));
    if (share.nano < 1 || share.tokens < 1) return refusal(says, 'no-room', says.noRoomForSubagent);
    const held = { nano: share.nano, tokens: run.state.rules.limits.tokens === undefined ? 0 : share.tokens };
    run.apply(subagentStarted, held);
    return { call, task: task as string, share, held };
  });
  // The reservations are in the history before any child can spend.
  const starting = plans.filter((plan) => 'held' in plan).length;
  await run.record(waitingForSubagents(starting));

  const results = plans.map((plan) =>
    'held' in plan ? runSubagent(run, plan, turn.indexOf(plan.call)) : Promise.resolve({ result: plan }),
  );
  return Promise.all(results).finally(async () => {
    while (run.family.sending) await run.family.sending;
    run.show(RUNNING);
  });
}

async function runSubagent(
  run: Run,
  { call, task, share, held }: Delegation,
  at: number,
): Promise<SubagentEnd> {
  const tool = toolOf(run.state, call.name)!;
  const { subagent: own, leavesEffects } = tool;
  const lends = sharesFiles(run.state, tool);
  const { workflowId, id: runId } = run.runtime.execution;
  const scope = scopeOf(run.state);
  const limits = {
    usd: toUsd(share.nano),
    tokens: share.tokens === Infinity ? undefined : share.tokens,
    time: Math.min(own!.timeMs, run.timeLeftMs),
  };
  const id = childIdOf(run.id, call.name, run.state.turns, at, run.book.longestChildId);
  const { isCurrent } = run;
  const { effects, rules, vars, labels, forkRules } = run.state;
  const input: Delegated = {
    agent: call.name,
    task,
    limits,
    vars: (vars?.given ?? vars?.value) as object | undefined,
    labels,
    parent: {
      id: run.id,
      workflowId,
      fork: forkRules,
      effects,
      formerTools: run.state.formerTools,
      outageMs: rules.timeouts.outageMs,
      scope: lends ? { ...scope, lender: lenderOf(run.state, { workflowId, runId }) } : scope,
      files: lends ? run.state.files : undefined,
      listener: listenerOf(run.state),
      batch: rules.route.batch,
    },
  };
  run.family.join(id);
  // The brake or a stop may have come while the reservations were being recorded.
  const halted = run.family.braked ?? (run.state.stop && stoppedBy(run.state.stop));
  const report = halted
    ? blankReport(id, call.name, halted)
    : await childReport(run.runtime, id, isCurrent ? forThisFormat(id, input) : input);
  const isWithdrawn = run.family.leave(id) && report.status === 'cancelled' && !run.runtime.cancelled;
  run.apply(subagentEnded, held, report);
  if (report.turns > 0 && leavesEffects) {
    const summary = `read the effects of ${call.name}`;
    run.apply(
      effectsInherited,
      await run.runtime.runFree('readEffects', { id }, summary, { evenIfCancelled: true }),
    );
  }
  if (report.turns > 0 && lends) await takeFilesBack(run, id, call.name);
  run.countWork(report.workingMs);
  return { result: childResult(run.state, report), isWithdrawn };
}
