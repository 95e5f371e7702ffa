import type { ToolRules } from '../../src/core/run/rules';
import { scopeOf, sessionKey } from '../../src/core/run/state';
import { callAttempted, callCounted, sessionUsed } from '../../src/core/run/transitions/tools';
import { alreadyDone, mayRetry, sideEffectOf, withDoubt } from '../../src/core/tools/effects';
import { lostCall, ran, refusal, type ResultRoom, type ToolResult } from '../../src/core/tools/results';
import { nextRetry, type Retries } from '../../src/core/tools/retries';
import { backOff, pause } from '../pause';
import { recall } from '../recall';
import type { Run } from '../run';
import { Suspicion } from './suspicion';
import type { TurnCall } from './turn-call';

/** How a suspect waits for others to finish, before it runs beside them after all. */
const CROWDED = { waitMs: 2000, times: 5 };

/** Runs one call, with the retries that its effect and its errors allow. Undefined if it was never attempted. */
export async function runCall(
  run: Run,
  turnCall: TurnCall,
  tool: ToolRules,
  room: ResultRoom,
): Promise<ToolResult | undefined> {
  const { call, guarded, fingerprints, approved } = turnCall;
  const { says } = run.book;
  const { agent, effects, context, turns } = run.state;
  const sideEffect = sideEffectOf(effects, tool.effect, fingerprints, `${context.runId} ${turns} ${call.id}`);
  // An earlier call of this turn may have been the same.
  if (alreadyDone(effects, sideEffect)) return refusal(says, says.onlyOnce);
  const suspicion = new Suspicion(run, tool, guarded.key);
  if (suspicion.verdict) return refusal(says, suspicion.verdict);

  let result: ToolResult | undefined;
  let used: Retries = {};
  // The calls before this one may have changed what `beforeTool` says, so it is asked at the first attempt.
  let allowed: true | undefined;
  for (let tries = 1, waits = 0; !run.interruption;) {
    const timeoutMs = Math.min(tool.timeoutMs, run.timeLeftMs);
    const mcp = tool.mcp && { ...tool.mcp, session: run.state.sessions[sessionKey(tool.mcp.server)] };
    const alone = (suspicion.isSuspect && waits < CROWDED.times) || undefined;
    let outcome = await run.runtime.runAtMostOnce(
      'runTool',
      {
        checkpoint: run.checkpoint(),
        agent,
        call,
        mcp,
        scope: scopeOf(run.state),
        deed: sideEffect,
        approved,
        allowed,
        alone,
        timeoutMs,
        ...room,
      },
      tries > 1 ? `${call.name}, try ${tries}` : call.name,
      timeoutMs,
    );
    if ('lost' in outcome && run.book.recallsAttempts) outcome = await recall<'runTool'>(run, outcome);
    run.countWork(outcome.elapsedMs);
    turnCall.elapsedMs = Math.max(outcome.elapsedMs, ('realMs' in outcome && outcome.realMs) || 0);
    if ('crowded' in outcome && outcome.crowded) {
      waits += 1;
      await pause(run, CROWDED.waitMs, `another call that a crash cut off goes before ${call.name}`);
      continue;
    }

    const attempt =
      'lost' in outcome ? { result: lostCall(says.workerLost(outcome.lost)), session: 'lost' } : outcome;
    allowed ??= 'allowed' in attempt ? attempt.allowed : undefined;
    if (mcp && attempt.session) run.apply(sessionUsed, mcp.server, attempt.session);
    result = withDoubt(tool.effect, attempt.result, result);
    run.apply(callAttempted, sideEffect, result);
    if (tries++ === 1 && ran(result)) run.apply(callCounted);
    const verdict = suspicion.weigh({ died: 'lost' in outcome, alone });
    if (result.status !== 'error') break;
    if (verdict) return { ...result, text: verdict.why, advice: verdict.advice };
    if (!mayRetry(tool.effect, result)) break;

    const fault = { ...result, message: result.text };
    const retry = nextRetry(tool.retries, used, fault, run.runtime.random());
    if (!retry || retry.waitMs >= run.timeLeftMs || run.interruption) break;
    used = retry.used;
    await backOff(
      run,
      retry,
      fault,
      { kind: 'tool', last_tool: call.name },
      { atOnce: 'lost' in outcome && outcome.certain },
    );
  }
  return result;
}
