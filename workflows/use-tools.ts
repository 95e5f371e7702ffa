import { spent } from '../src/core/budget';
import { batches } from '../src/core/effects';
import type { ToolCall } from '../src/core/fingerprint';
import { admit, gravest, observe, type Alarm } from '../src/core/guard';
import { guarded, observation, type GuardedCall, type Observation } from '../src/core/observation';
import { patient, polled, pollWait } from '../src/core/polling';
import { stopped, type Ending } from '../src/core/report';
import {
  errorResult,
  imagesOf,
  NOT_REACHED,
  refusal,
  resultsMessage,
  roomForResults,
  type ResultRoom,
  type ToolError,
  type ToolResult,
} from '../src/core/results';
import type { ToolRules } from '../src/core/state';
import { followed, footprint } from '../src/core/trail';
import { callTool, clear, sessionKey, type Cleared } from './call-tool';
import type { Run } from './run';
import { delegate } from './subagents';

/** One call on its way through a turn. */
interface Job {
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
    for (const job of admitted)
      job.plan = job.tool ? await clear(run, job.call, job.tool) : unknownTool(state.rules.tools);
    for (const batch of batches(admitted, ({ tool }) =>
      tool?.subagent ? 'subagent' : tool?.effect === 'read' ? 'read' : undefined,
    )) {
      if (batch.some(awaitsApproval)) await getApprovals(run, jobs);
      if (batch[0]?.tool?.subagent) {
        const results = await delegate(
          run,
          batch.map(({ call }) => call),
          calls,
        );
        batch.forEach((job, at) => takeResult(run, job, results[at]!));
      } else {
        const room = roomForResults(
          jobs.map(({ result }) => result),
          state.rules.context,
        );
        await Promise.all(batch.map((job) => perform(run, job, room)));
      }
    }
    ending = review(run, jobs);
  }

  const answers = jobs.map(({ call, result, notes }) => ({ id: call.id, result, notes }));
  const { message, images } = resultsMessage(answers, state.rules.context.turnResultBytes, state.size.images);
  state.pending = [message];
  state.size = { ...state.size, images };
  return ending;
}

function jobFor({ state }: Run, call: ToolCall): Job {
  const tool = state.rules.tools.find(({ name }) => name === call.name);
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

/** Shows the calls to the guard, and answers those that it refuses. */
function screen(run: Run, jobs: Job[]): { admitted: Job[]; stop?: Ending } {
  const { state } = run;
  const { guard, alarms } = admit(
    state.guard,
    state.rules.loop,
    jobs.map(({ watched }) => watched),
  );
  state.guard = guard;
  for (const [at, job] of jobs.entries()) {
    const alarm = alarms[at];
    if (!alarm) continue;
    job.result = refusal(`${alarm.message}.`, alarm.advice);
    if (alarm.action === 'warn') run.warn(job.call.name, alarm.message);
  }
  return { admitted: jobs.filter((_, at) => !alarms[at]), stop: stopFor(alarms) };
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

function takeResult(run: Run, job: Job, result: ToolResult): void {
  const { state } = run;
  const { call, tool, watched } = job;
  job.result = result;
  const seen = observation(
    watched,
    result.status,
    result.text,
    imagesOf(result)
      .map(({ data }) => data)
      .join(),
  );
  const step = { kind: 'tool', last_tool: call.name, last_result_hash: seen.result } as const;
  if (result.status !== 'error') run.step({ ...step, decision: 'continue', message: result.status });
  else run.step({ ...step, decision: 'escalate', message: result.text, error_class: result.errorClass });

  // What a crash makes of a call says nothing about progress, and must not move the turn at which a loop stops.
  if (result === NOT_REACHED || (result.status === 'error' && result.errorClass === 'worker_lost')) return;
  job.seen = seen;
  if (tool?.poll) state.polls = polled(state.polls, watched.key, seen.result, Date.now());
}

function unknownTool(tools: ToolRules[]): ToolError {
  const message = `There is no such tool. The tools are: ${tools.map(({ name }) => name).join(', ') || 'none'}.`;
  return errorResult({ errorClass: 'validation', message }, 'invalid');
}

/** Shows the results to the guard, in the order of the calls, so that it does not matter which finished first. */
function review(run: Run, jobs: Job[]): Ending | undefined {
  const { state } = run;
  const done = jobs.flatMap((job) => (job.seen ? { job, seen: job.seen } : []));
  const { guard, alarms, progress } = observe(
    state.guard,
    state.rules.loop,
    done.map(({ seen }) => seen),
  );
  state.guard = guard;
  const footprints = done.map(({ job, seen }) => footprint(state.turns, seen, job.result, job.tool?.effect));
  state.trail = followed(
    state.trail,
    footprints,
    progress ? { turn: state.turns, nano: spent(state.ledger).nano } : undefined,
  );
  for (const [at, { job }] of done.entries()) {
    const alarm = alarms[at];
    if (alarm) job.notes.push(`Warning: ${alarm.message}. ${alarm.advice}`);
    if (alarm?.action === 'warn') run.warn(job.call.name, alarm.message);
  }
  return stopFor(alarms);
}

function stopFor(alarms: (Alarm | undefined)[]): Ending | undefined {
  const alarm = gravest(alarms);
  return alarm?.action === 'stop' ? stopped('loop', alarm.message) : undefined;
}
