import type { ToolRules } from '../../src/core/run/rules';
import { sessionKey } from '../../src/core/run/state';
import { callAttempted, callCounted, sessionUsed } from '../../src/core/run/transitions/tools';
import { alreadyDone, mayRetry, sideEffectOf, withDoubt } from '../../src/core/tools/effects';
import { lostCall, ran, refusal, type ResultRoom, type ToolResult } from '../../src/core/tools/results';
import { nextRetry, type Retries } from '../../src/core/tools/retries';
import { backOff } from '../pause';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/** Runs one call, with the retries that its effect and its errors allow. Undefined if it was never attempted. */
export async function runCall(
  run: Run,
  { call, fingerprints, approved }: TurnCall,
  tool: ToolRules,
  room: ResultRoom,
): Promise<ToolResult | undefined> {
  const { says } = run.book;
  const { agent, effects, context, turns } = run.state;
  const sideEffect = sideEffectOf(effects, tool.effect, fingerprints, `${context.runId} ${turns} ${call.id}`);
  // An earlier call of this turn may have been the same.
  if (alreadyDone(effects, sideEffect)) return refusal(says, says.onlyOnce);

  let result: ToolResult | undefined;
  let used: Retries = {};
  for (let tries = 1; !run.interruption; tries++) {
    const timeoutMs = Math.min(tool.timeoutMs, run.timeLeftMs);
    const mcp = tool.mcp && { ...tool.mcp, session: run.state.sessions[sessionKey(tool.mcp.server)] };
    const outcome = await run.runtime.runAtMostOnce(
      'runTool',
      { checkpoint: run.checkpoint(), agent, call, mcp, deed: sideEffect, approved, timeoutMs, ...room },
      tries > 1 ? `${call.name}, try ${tries}` : call.name,
      timeoutMs,
    );
    run.countWork(outcome.elapsedMs);
    const attempt =
      'lost' in outcome ? { result: lostCall(says.workerLost(outcome.lost)), session: 'lost' } : outcome;
    if (mcp && attempt.session) run.apply(sessionUsed, mcp.server, attempt.session);
    result = withDoubt(tool.effect, attempt.result, result);
    run.apply(callAttempted, sideEffect, result);
    if (tries === 1 && ran(result)) run.apply(callCounted);
    if (result.status !== 'error' || !mayRetry(tool.effect, result)) break;

    const fault = { ...result, message: result.text };
    const retry = nextRetry(tool.retries, used, fault, run.runtime.random());
    if (!retry || retry.waitMs >= run.timeLeftMs || run.interruption) break;
    used = retry.used;
    await backOff(run, retry, fault, { kind: 'tool', last_tool: call.name });
  }
  return result;
}
