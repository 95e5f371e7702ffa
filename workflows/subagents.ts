import { CancellationScope } from '@temporalio/workflow';
import { hold, type Amount } from '../src/core/budget';
import type { ToolCall } from '../src/core/fingerprint';
import { childIdOf } from '../src/core/ids';
import { MAX_TASK_BYTES, textProblem, type RunLimits } from '../src/core/limits';
import { toUsd } from '../src/core/money';
import type { Delegated } from '../src/core/protocol';
import { RUNNING } from '../src/core/report';
import { errorResult, NOT_REACHED, refusal, type ToolResult } from '../src/core/results';
import { toolOf } from '../src/core/state';
import { childResult, keptByParent, MAX_CHILDREN_A_TURN, settleChild, shareOf } from '../src/core/subagents';
import { plural } from '../src/core/text';
import { chore } from './activities';
import { childReport } from './child';
import type { Run } from './run';

const NO_ROOM = refusal(
  'too little of the budget is left to start a subagent.',
  'Answer now with what you have.',
);
const TOO_MANY = refusal(
  `at most ${MAX_CHILDREN_A_TURN} subagents may start in one turn.`,
  'Ask again in a later turn.',
);

/** Runs neighbouring subagent calls together, each within a reservation from the parent. `turn` is all of the turn's calls. */
export async function delegate(run: Run, calls: ToolCall[], turn: ToolCall[]): Promise<ToolResult[]> {
  const { state } = run;
  const limitsOf = (call: ToolCall) => toolOf(state, call.name)?.subagent;
  const allowed = turn.filter(limitsOf).slice(0, MAX_CHILDREN_A_TURN);
  const kept = keptByParent(state, turn.length);
  const sharesOf = (room: Amount) => calls.map((call) => shareOf(room, kept, calls.length, limitsOf(call)!));
  await run.loan?.borrow(
    sharesOf(run.ownRoom).reduce((sum, { nano }) => sum + Math.max(0, nano), kept.nano),
    kept.nano,
    { forLong: true },
  );
  if (run.interruption) return calls.map(() => NOT_REACHED);

  const plans = sharesOf(run.room).map((share, at) => {
    const call = calls[at]!;
    const task = (call.input as { task?: unknown } | null)?.task;
    const problem = textProblem('task', task, MAX_TASK_BYTES);
    if (problem) return errorResult({ errorClass: 'validation', message: problem }, 'invalid');
    if (!allowed.includes(call)) return TOO_MANY;
    if (share.nano < 1 || share.tokens < 1) return NO_ROOM;
    const held = { nano: share.nano, tokens: state.rules.limits.tokens === undefined ? 0 : share.tokens };
    state.ledger = hold(state.ledger, held);
    state.toolCalls += 1;
    return { call, task: task as string, share, held, own: limitsOf(call) as RunLimits };
  });
  // The reservations are in the history before any child can spend.
  await run.record({
    status: 'running',
    message: `waiting for ${plural(plans.filter((plan) => 'held' in plan).length, 'subagent')}`,
  });

  const results = plans.map(async (plan): Promise<ToolResult> => {
    if (!('held' in plan)) return plan;
    const { call, task, share, held, own } = plan;
    const limits = {
      usd: toUsd(share.nano),
      tokens: share.tokens === Infinity ? undefined : share.tokens,
      time: Math.min(own.timeMs, run.timeLeftMs),
    };
    const id = childIdOf(run.id, call.name, state.turns, turn.indexOf(call));
    const input: Delegated = {
      agent: call.name,
      task,
      limits,
      parent: { id: run.id, effects: state.effects },
    };
    const report = await childReport(input, { id });
    state.ledger = settleChild(state.ledger, held, report);
    if (report.turns > 0 && toolOf(state, call.name)?.leavesEffects) {
      // So that a second subagent, sent after the first was stopped, cannot repeat a `once` call.
      const effects = await CancellationScope.nonCancellable(() =>
        chore('readEffects', { id }, `read the effects of ${call.name}`),
      );
      state.effects = { ...state.effects, ...effects };
    }
    run.worked(report.workingMs);
    return childResult(report, state.rules.context.resultBytes);
  });
  return Promise.all(results).finally(() => run.show(RUNNING));
}
