import { batches } from '../src/core/effects';
import { resultFingerprint, type ToolCall } from '../src/core/fingerprint';
import { admit, observe, type Verdict } from '../src/core/guard';
import { stopped, type Ending } from '../src/core/report';
import {
  errorResult,
  imageBytes,
  imagesOf,
  NOT_REACHED,
  refusal,
  render,
  resultsMessage,
  TURN_IMAGE_BYTES,
  type AnsweredCall,
  type ToolResult,
} from '../src/core/results';
import type { ToolRules } from '../src/core/state';
import { callTool } from './call-tool';
import type { Run } from './run';

interface Job {
  call: ToolCall;
  tool?: ToolRules;
  verdict: Verdict;
}

/** Answers every call of one turn, whether it ran or not, and leaves the results pending. With `ended`, none runs. */
export async function useTools(run: Run, calls: ToolCall[], ended?: Ending): Promise<Ending | undefined> {
  const { state } = run;
  const { tools, context } = state.rules;
  const { guard, verdicts } = admit(state.guard, calls);
  state.guard = guard;
  const jobs = calls.map((call, at): Job => ({
    call,
    tool: tools.find(({ name }) => name === call.name),
    verdict: verdicts[at]!,
  }));
  const stop = verdicts.find((verdict) => verdict.action === 'stop');
  const ending = ended ?? (stop && stopped('loop', stop.message));
  const answers: AnsweredCall[] = [];

  const resultOf = async ({ call, tool, verdict }: Job): Promise<ToolResult> => {
    if (verdict.action !== 'allow') return refusal(`${verdict.message}.`, verdict.advice);
    if (ending || run.interruption) return NOT_REACHED;
    if (tool)
      return callTool(
        run,
        call,
        tool,
        TURN_IMAGE_BYTES - imageBytes(answers.flatMap(({ result }) => imagesOf(result))),
      );
    const message = `There is no such tool. The tools are: ${tools.map(({ name }) => name).join(', ') || 'none'}.`;
    return errorResult({ errorClass: 'validation', message }, 'invalid');
  };

  for (const batch of batches(jobs, ({ tool }) => tool?.effect === 'read')) {
    const results = await Promise.all(batch.map(resultOf));
    // In the order of the calls, so that the guard does not depend on which finished first.
    batch.forEach((job, at) => answers.push(takeIn(run, job, results[at]!)));
  }

  const { message, images } = resultsMessage(answers, context.turnResultBytes, state.size.images);
  state.pending = [message];
  state.size = { ...state.size, images };
  return ending;
}

function takeIn(run: Run, { call, verdict }: Job, result: ToolResult): AnsweredCall {
  const { state } = run;
  if (result === NOT_REACHED) return { id: call.id, result };
  const step = { kind: 'tool', last_tool: call.name } as const;
  if (verdict.action !== 'allow') {
    if (verdict.action === 'refuse') run.step({ ...step, decision: 'warn', message: verdict.message });
    return { id: call.id, result };
  }
  const resultHash = resultFingerprint(
    render(result) +
      imagesOf(result)
        .map(({ data }) => data)
        .join(),
  );
  // What a crash makes of a call says nothing about progress, and must not move the turn at which a loop stops.
  if (result.status !== 'error' || result.errorClass !== 'worker_lost')
    state.guard = observe(state.guard, call, resultHash);
  if (result.status === 'error') {
    run.step({
      ...step,
      last_result_hash: resultHash,
      decision: 'escalate',
      message: result.text,
      error_class: result.errorClass,
    });
  } else {
    run.step({ ...step, last_result_hash: resultHash, decision: 'continue', message: result.status });
  }
  return { id: call.id, result };
}
