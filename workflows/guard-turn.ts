// Shows one turn's calls and results to the loop guard, and acts on its alarms.
import { spent } from '../src/core/budget';
import { admit, gravest, observe, type Alarm } from '../src/core/guard';
import { observation } from '../src/core/observation';
import { polled } from '../src/core/polling';
import { stopped, type Ending } from '../src/core/report';
import { imagesOf, NOT_REACHED, refusal, type ToolResult } from '../src/core/results';
import { followed, footprint } from '../src/core/trail';
import type { Run } from './run';
import type { Job } from './use-tools';

/** Shows the calls to the guard, and answers those that it refuses. */
export function screen(run: Run, jobs: Job[]): { admitted: Job[]; stop?: Ending } {
  const { state } = run;
  const calls = jobs.map(({ watched }) => watched);
  const { guard, alarms } = admit(state.guard, state.rules.loop, calls);
  state.guard = guard;
  for (const [at, job] of jobs.entries()) {
    const alarm = alarms[at];
    if (!alarm) continue;
    job.result = refusal(`${alarm.message}.`, alarm.advice);
    if (alarm.action === 'warn') run.warn(job.call.name, alarm.message);
  }
  return { admitted: jobs.filter((_, at) => !alarms[at]), stop: stopFor(alarms) };
}

/** Logs a result, and reduces it to what the guard will see. */
export function takeResult(run: Run, job: Job, result: ToolResult): void {
  const { state } = run;
  const { call, tool, watched } = job;
  job.result = result;
  const images = imagesOf(result).map(({ data }) => data);
  const seen = observation(watched, result.status, result.text, images.join());
  const step = { kind: 'tool', last_tool: call.name, last_result_hash: seen.result } as const;
  if (result.status !== 'error') run.step({ ...step, decision: 'continue', message: result.status });
  else run.step({ ...step, decision: 'escalate', message: result.text, error_class: result.errorClass });

  // What a crash makes of a call says nothing about progress, and must not move the turn at which a loop stops.
  if (result === NOT_REACHED || (result.status === 'error' && result.errorClass === 'worker_lost')) return;
  job.seen = seen;
  if (tool?.poll) state.polls = polled(state.polls, watched.key, seen.result, Date.now());
}

/** Shows the results to the guard, in the order of the calls, so that it does not matter which finished first. */
export function review(run: Run, jobs: Job[]): Ending | undefined {
  const { state } = run;
  const done = jobs.flatMap((job) => (job.seen ? { job, seen: job.seen } : []));
  const results = done.map(({ seen }) => seen);
  const { guard, alarms, progress } = observe(state.guard, state.rules.loop, results);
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
