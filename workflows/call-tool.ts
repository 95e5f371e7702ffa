import { alreadyDone, deedOf, mayRetry, remember, withDoubt } from '../src/core/effects';
import { callFingerprint, type ToolCall } from '../src/core/fingerprint';
import { errorResult, NOT_REACHED, ran, refusal, type ToolResult } from '../src/core/results';
import { nextRetry, type Retries } from '../src/core/retries';
import type { ToolRules } from '../src/core/state';
import { attempt, chore } from './activities';
import type { Run } from './run';

/** Runs one call, with the retries that its effect and its errors allow. */
export async function callTool(
  run: Run,
  call: ToolCall,
  tool: ToolRules,
  imageBytes: number,
): Promise<ToolResult> {
  const { state } = run;
  const { agent, rules } = state;
  const fingerprints = [callFingerprint(call)];
  if (tool.effect === 'once') {
    // Arguments that differ only in what the schema drops or fills in are the same call.
    const inspection = await chore('inspectCall', { agent, call }, `check ${call.name}`);
    if ('invalid' in inspection) return inspection.invalid;
    fingerprints.push(inspection.fingerprint);
  }
  const deed = deedOf(
    state.effects,
    tool.effect,
    fingerprints,
    `${state.context.runId} ${state.turns} ${call.id}`,
  );
  if (alreadyDone(state.effects, deed)) {
    return refusal(
      'this exact call was made before, and may be made only once.',
      'Do not repeat it. Check its outcome another way, or go on.',
    );
  }

  let result: ToolResult = NOT_REACHED;
  let used: Retries = {};
  for (let tries = 1; !run.interruption; tries++) {
    const timeoutMs = Math.min(tool.timeoutMs, run.timeLeftMs);
    const outcome = await attempt(
      'runTool',
      {
        checkpoint: run.checkpoint(),
        agent,
        call,
        deed,
        timeoutMs,
        textBytes: rules.context.resultBytes,
        imageBytes,
      },
      tries > 1 ? `${call.name}, try ${tries}` : call.name,
      timeoutMs,
    );
    run.worked(outcome.elapsedMs);
    result = withDoubt(tool.effect, 'lost' in outcome ? errorResult(outcome.lost) : outcome.result, result);
    state.effects = remember(state.effects, deed, result);
    if (tries === 1 && ran(result)) state.toolCalls += 1;
    if (result.status !== 'error' || !mayRetry(tool.effect, result)) break;

    const retry = nextRetry(tool.retries, used, { ...result, message: result.text }, Math.random());
    if (!retry || retry.waitMs >= run.timeLeftMs || run.interruption) break;
    used = retry.used;
    run.step({
      kind: 'tool',
      decision: 'retry',
      message: result.text,
      last_tool: call.name,
      error_class: result.errorClass,
    });
    await run.backOff(retry);
  }
  return result;
}
