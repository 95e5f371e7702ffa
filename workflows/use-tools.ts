import { batches } from '../src/core/effects';
import type { ToolCall } from '../src/core/fingerprint';
import { guarded, type GuardedCall, type Observation } from '../src/core/observation';
import { patient, pollWait } from '../src/core/polling';
import { type Ending } from '../src/core/report';
import {
  errorResult,
  NOT_REACHED,
  resultsMessage,
  roomForResults,
  type ResultRoom,
  type ToolError,
  type ToolResult,
} from '../src/core/results';
import { toolOf, type ToolRules } from '../src/core/state';
import { callTool, clear, sessionKey, type Cleared } from './call-tool';
import { review, screen, takeResult } from './guard-turn';
import type { Run } from './run';
import { delegate } from './subagents';

/** One call on its way through a turn. */
export interface Job {
  call: ToolCall;
  tool?: ToolRules;
  watched: GuardedCall;
  /** The call as cleared to run, or the result that it gets instead. */
  plan?: Cleared | ToolError;
  result: ToolResult;
  seen?: Observation;
  /** What the runner tells the model along with the result. */
  notes: string[];
}

/** Answers every call of one turn, whether it ran or not, and leaves the results pending. With `ended`, none runs. */
export async function useTools(run: Run, calls: ToolCall[], ended?: Ending): Promise<Ending | undefined> {
  const { state } = run;
  const jobs = calls.map((call) => jobFor(run, call));
  const { admitted, stop } = screen(run, jobs);
  let ending = ended ?? stop;

  if (!ending) {
    await performAll(run, admitted, jobs);
    ending = review(run, jobs);
  }

  const answers = jobs.map(({ call, result, notes }) => ({ id: call.id, result, notes }));
  const { message, images } = resultsMessage(answers, state.rules.context.turnResultBytes, state.size.images);
  state.pending = [message];
  state.size = { ...state.size, images };
  return ending;
}

function jobFor({ state }: Run, call: ToolCall): Job {
  const tool = toolOf(state, call.name);
  const { name, key } = guarded(call);
  const exempt = tool?.poll && patient(state.polls, key, tool.poll, Date.now());
  return {
    call,
    tool,
    watched: { name, key, exempt, reads: tool?.effect === 'read' },
    result: NOT_REACHED,
    notes: [],
  };
}

/** Calls of one kind may run together. */
function kindOf({ tool }: Job): string | undefined {
  if (tool?.subagent) return tool.runsAlone ? undefined : 'subagent';
  return tool?.effect === 'read' ? 'read' : undefined;
}

async function performAll(run: Run, admitted: Job[], turn: Job[]): Promise<void> {
  const { tools, context } = run.state.rules;
  const callsIn = (jobs: Job[]) => jobs.map(({ call }) => call);
  for (const job of admitted) {
    job.plan = job.tool ? await clear(run, job.call, job.tool) : unknownTool(tools);
  }
  for (const batch of batches(admitted, kindOf)) {
    if (batch.some(awaitsApproval)) await getApprovals(run, turn);
    if (batch[0]?.tool?.subagent) {
      const results = await delegate(run, callsIn(batch), callsIn(turn));
      batch.forEach((job, at) => takeResult(run, job, results[at]!));
    } else {
      const soFar = turn.map(({ result }) => result);
      const room = roomForResults(soFar, context);
      await Promise.all(batch.map((job) => perform(run, job, room)));
    }
  }
}

const awaitsApproval = ({ plan }: Job) => plan !== undefined && 'needsApproval' in plan && plan.needsApproval;

/** Asks about all of the turn's calls at once, so that a person sees them together. */
async function getApprovals(run: Run, jobs: Job[]): Promise<void> {
  const asked = jobs
    .map((job, at) => ({ job, id: `call-${run.state.turns}-${at + 1}` }))
    .filter(({ job }) => awaitsApproval(job));
  const verdicts = await run.approvals.ask(
    asked.map(({ id, job: { call } }) => ({ id, tool: call.name, input: call.input })),
  );
  for (const { id, job } of asked)
    job.plan = verdicts.get(id) ?? { ...(job.plan as Cleared), needsApproval: false };
}

async function perform(run: Run, job: Job, room: ResultRoom): Promise<void> {
  const { state } = run;
  const { call, tool, watched, plan = NOT_REACHED } = job;
  const waitMs = tool?.poll ? pollWait(state.polls, watched.key, tool.poll, Date.now()) : 0;
  if (waitMs > 0 && !run.interruption) await run.pause(Math.min(waitMs, run.timeLeftMs), `poll ${call.name}`);
  if (run.interruption) return;

  const session = () => tool?.mcp && state.sessions[sessionKey(tool.mcp)];
  const before = session();
  const result = 'status' in plan ? plan : await callTool(run, plan, room);
  if (before && before !== session()) {
    job.notes.push(
      `The session with the MCP server "${tool?.mcp?.server}" was lost, and with it any state from earlier calls.`,
    );
  }
  takeResult(run, job, result);
}

function unknownTool(tools: ToolRules[]): ToolError {
  const message = `There is no such tool. The tools are: ${tools.map(({ name }) => name).join(', ') || 'none'}.`;
  return errorResult({ errorClass: 'validation', message }, 'invalid');
}
