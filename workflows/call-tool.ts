import { alreadyDone, deedOf, mayRetry, remember, withDoubt } from '../src/core/effects';
import { callFingerprint, type ToolCall } from '../src/core/fingerprint';
import {
  errorResult,
  NOT_REACHED,
  ran,
  refusal,
  type ResultRoom,
  type ToolError,
  type ToolResult,
} from '../src/core/results';
import { nextRetry, type Retries } from '../src/core/retries';
import type { ToolRules } from '../src/core/state';
import { attempt, chore } from './activities';
import type { Run } from './run';

const ONLY_ONCE = refusal(
  'this exact call was made before, and may be made only once.',
  'Do not repeat it. Check its outcome another way, or go on.',
);

/** A call that may go ahead, as far as can be told before it runs. */
export interface Cleared {
  call: ToolCall;
  tool: ToolRules;
  fingerprints: string[];
  needsApproval: boolean;
}

/** Most calls are validated as they run. One that is `once`, or may need a person, is looked at first. */
export async function clear({ state }: Run, call: ToolCall, tool: ToolRules): Promise<Cleared | ToolError> {
  const cleared = { call, tool, fingerprints: [callFingerprint(call)], needsApproval: false };
  if (tool.effect !== 'once' && !tool.approval) return cleared;
  const inspection = await chore(
    'inspectCall',
    { agent: state.agent, call, mcp: tool.mcp, context: state.context },
    `check ${call.name}`,
  );
  if ('invalid' in inspection) return inspection.invalid;
  // Arguments that differ only in what the schema drops or fills in are the same call.
  const fingerprints = [...cleared.fingerprints, inspection.fingerprint];
  if (alreadyDone(state.effects, { effect: tool.effect, fingerprints })) return ONLY_ONCE;
  return { call, tool, fingerprints, needsApproval: tool.approval === 'always' || inspection.needsApproval };
}

/** Runs one call, with the retries that its effect and its errors allow. */
export async function callTool(
  run: Run,
  { call, tool, fingerprints }: Cleared,
  room: ResultRoom,
): Promise<ToolResult> {
  const { state } = run;
  const { agent } = state;
  const deed = deedOf(
    state.effects,
    tool.effect,
    fingerprints,
    `${state.context.runId} ${state.turns} ${call.id}`,
  );
  if (alreadyDone(state.effects, deed)) return ONLY_ONCE;

  let result: ToolResult = NOT_REACHED;
  let used: Retries = {};
  for (let tries = 1; !run.interruption; tries++) {
    const timeoutMs = Math.min(tool.timeoutMs, run.timeLeftMs);
    const mcp = tool.mcp && { ...tool.mcp, session: state.sessions[sessionKey(tool.mcp)] };
    const outcome = await attempt(
      'runTool',
      {
        checkpoint: run.checkpoint(),
        agent,
        call,
        mcp,
        deed,
        timeoutMs,
        ...room,
      },
      tries > 1 ? `${call.name}, try ${tries}` : call.name,
      timeoutMs,
    );
    run.worked(outcome.elapsedMs);
    const session = 'lost' in outcome ? 'lost' : outcome.session;
    if (mcp && session) state.sessions = { ...state.sessions, [sessionKey(mcp)]: session };
    result = withDoubt(tool.effect, 'lost' in outcome ? errorResult(outcome.lost) : outcome.result, result);
    state.effects = remember(state.effects, deed, result);
    if (tries === 1 && ran(result)) state.toolCalls += 1;
    if (result.status !== 'error' || !mayRetry(tool.effect, result)) break;

    const fault = { ...result, message: result.text };
    const retry = nextRetry(tool.retries, used, fault, Math.random());
    if (!retry || retry.waitMs >= run.timeLeftMs || run.interruption) break;
    used = retry.used;
    await run.backOff(retry, fault, { kind: 'tool', last_tool: call.name });
  }
  return result;
}

/** The prefix keeps a server called "constructor" off the prototype. */
export const sessionKey = ({ server }: { server: string }): string => `mcp:${server}`;
