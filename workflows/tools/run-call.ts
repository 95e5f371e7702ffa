import type { Rulebook } from '../../src/core/rulebook';
import { callAttempted, callCounted, deathsCounted, sessionUsed } from '../../src/core/run/calls';
import type { ToolRules } from '../../src/core/run/rules';
import { scopeOf, sessionKey } from '../../src/core/run/state';
import { alreadyDone, mayRetry, sideEffectOf, withDoubt } from '../../src/core/tools/effects';
import { lostCall, ran, refusal, type ResultRoom, type ToolResult } from '../../src/core/tools/results';
import { nextRetry, retryTable, type Retries } from '../../src/core/tools/retries';
import { WORKSPACE_SLACK_MS } from '../../src/core/workspace/snapshot';
import { backOff, pause, recall } from '../retry';
import type { Run } from '../run';
import { takeFiles } from '../workspace';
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
  if (alreadyDone(effects, sideEffect)) return refusal(says, 'repeated', says.onlyOnce);
  const suspicion = new Suspicion(run, tool, guarded.key);
  if (suspicion.verdict) return refusal(says, 'deadly', suspicion.verdict);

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
        workspace: tool.workspace,
        approved,
        allowed,
        alone,
        timeoutMs,
        ...room,
      },
      tries > 1 ? `${call.name}, try ${tries}` : call.name,
      timeoutMs + (tool.workspace ? WORKSPACE_SLACK_MS : 0),
    );
    if ('lost' in outcome && run.book.recallsAttempts) outcome = await recall<'runTool'>(run, outcome);
    run.countWork(outcome.elapsedMs);
    turnCall.elapsedMs = Math.max(outcome.elapsedMs, ('realMs' in outcome && outcome.realMs) || 0);
    if ('crowded' in outcome && outcome.crowded) {
      waits += 1;
      await pause(run, CROWDED.waitMs, { code: 'behind-suspect', tool: call.name });
      continue;
    }

    const attempt =
      'lost' in outcome ? { result: lostCall(says.workerLost(outcome.lost)), session: 'lost' } : outcome;
    allowed ??= 'allowed' in attempt ? attempt.allowed : undefined;
    if (mcp && attempt.session) run.apply(sessionUsed, mcp.server, attempt.session);
    run.toolListChanged ||= 'listChanged' in attempt;
    result = withDoubt(
      tool.effect,
      tool.workspace ? takeFiles(run, turnCall, attempt) : attempt.result,
      result,
    );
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

/**
 * Whether a call is what kills its worker. Every call that was running at a death is a suspect. Suspects then
 * run one at a time, so that a further death points at one of them.
 */
export class Suspicion {
  private readonly rule: Rulebook['deaths'];

  constructor(
    private readonly run: Run,
    private readonly tool: ToolRules,
    private readonly call: string,
  ) {
    // Someone who has raised these retries expects their workers to die often.
    const expectsDeaths = (tool.retries.worker_lost ?? 0) > retryTable().worker_lost!;
    this.rule = expectsDeaths ? undefined : run.book.deaths;
  }

  get isSuspect(): boolean {
    return this.deaths > 0;
  }

  /** Why the call must not run again, if it must not. */
  get verdict(): { why: string; advice: string } | undefined {
    const { rule, deaths } = this;
    return rule && deaths >= rule.most ? rule.says(this.tool.name, deaths) : undefined;
  }

  /** Takes in how an attempt ended, and gives the verdict. */
  weigh({ died, alone }: { died: boolean; alone?: boolean }): Suspicion['verdict'] {
    const { run, deaths, call } = this;
    if (!this.rule || run.runtime.cancelled) return undefined;
    if (died && (alone || deaths === 0)) run.apply(deathsCounted, call, deaths + 1);
    else if (!died && deaths > 0) run.apply(deathsCounted, call, 0);
    const { verdict } = this;
    if (verdict) run.warn(this.tool.name, { rule: 'deaths', message: verdict.why });
    return verdict;
  }

  private get deaths(): number {
    return this.run.state.deaths?.[this.call] ?? 0;
  }
}
