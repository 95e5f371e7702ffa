// A job: it lends its money to a window of items, each a child workflow, and moves that window over all of them.
import { messageOf } from '../../src/core/errors';
import { endingOf } from '../../src/core/job/ending';
import { grantsDue, lent, startsDue, told } from '../../src/core/job/lending';
import type { JobReport } from '../../src/core/job/report';
import { restored, stored, type JobInput } from '../../src/core/job/state';
import { checked, halted, itemDropped, itemStarted } from '../../src/core/job/transitions';
import { FORMAT_PATCH, forThisFormat, isLater } from '../../src/core/run/format';
import { isCarried } from '../../src/core/run/input';
import { failed, invalid, RESET, type Ending } from '../../src/core/run/report';
import { FAMILY_SIGNALS } from '../../src/core/subagents/family';
import { plural } from '../../src/core/text';
import type { Runtime } from '../runtime/runtime';
import { Job } from './job';

/** A rollover that a signal gets in the way of is replayed from the start, so histories are kept short. */
const ROLLOVER = { events: 1000, bytes: 4 * 1024 * 1024 };
const STARTS_AT_ONCE = 100;
/** Open items are looked up after this share of the time for which none has ended. */
const LOOK = { share: 0.25, leastMs: 10_000, mostMs: 300_000, cancelledMs: 2000 };
const SHIELDED = { evenIfCancelled: true };

export type JobOutcome = { report: JobReport } | { next: JobInput };

export async function executeJob(runtime: Runtime, input: JobInput): Promise<JobOutcome> {
  const { workflowId, id: runId, attempt, previousId } = runtime.execution;
  if (isLater(input)) return runtime.stepAside();
  const job = new Job(runtime, restored(input.state));
  // Its books were rewound, or copied from an execution whose work has gone on since.
  if (attempt > 1 || previousId !== input.from?.runId) return { report: job.report(RESET) };
  try {
    const ending = await work(job);
    if (ending) return { report: await close(job, ending) };
    return { next: { agent: input.agent, state: stored(job.state), from: { workflowId, runId } } };
  } catch (error) {
    if (runtime.endingIn(error) === RESET) return { report: job.report(RESET) };
    throw error;
  }
}

/** Undefined when it is time to roll over. */
async function work(job: Job): Promise<Ending | undefined> {
  const { runtime } = job;
  if (job.state.itemLimit === undefined) await orHalt(job, check);
  let lookedAt = runtime.now();
  let hasCancelled = false;
  const braked = new Set<string>();
  for (;;) {
    const seen = job.news;
    if (job.state.round.brake) await brakeItems(job, braked);
    // A cancel request does not carry over to the next execution.
    if (!runtime.cancelled && isLong(runtime)) return undefined;
    if (!runtime.cancelled && (await orHalt(job, dispatch))) continue;
    if (job.state.open.length === 0 && job.news === seen) return endingOf(job.state, runtime.cancelled);
    job.show();

    const mustCancel = runtime.cancelled && !hasCancelled;
    const untilLook = mustCancel ? 0 : lookedAt + lookEveryMs(job) - runtime.now();
    if (untilLook > 0) await nextNews(job, seen, untilLook);
    else {
      hasCancelled = runtime.cancelled;
      await lookUp(job);
      lookedAt = runtime.now();
    }
  }
}

async function check(job: Job): Promise<void> {
  job.show();
  const found = await job.runtime.runFree('checkJob', { plan: job.state.plan }, 'check the items');
  if ('problem' in found) job.apply(halted, invalid(found.problem));
  else job.apply(checked, found.itemLimit, found.index);
}

/** Answers the items that ask for money, and starts those that there is room for. False if there were none. */
async function dispatch(job: Job): Promise<boolean> {
  const { runtime } = job;
  job.apply(lent);
  const [grants, starts] = [grantsDue(job.state), startsDue(job.state, STARTS_AT_ONCE)];
  if (grants.length + starts.length === 0) return false;
  job.apply(told);
  if (grants.length > 0) job.show();

  const summary =
    starts.length > 0 ? `start ${plural(starts.length, 'item')}` : `lend to ${plural(grants.length, 'item')}`;
  const request = { runId: runtime.execution.id, grants, starts, plan: starts[0] && job.state.plan };
  const prepared = await runtime.runFree('dispatchItems', request, summary, SHIELDED);
  if (runtime.cancelled || job.state.round.brake) return true;
  const isCurrent = runtime.patched(FORMAT_PATCH);
  const starting = prepared.flatMap((item, nth) => {
    job.apply(itemStarted, item, starts[nth]!.share);
    if ('report' in item) job.hearEnd(item);
    if ('report' in item) return [];
    const { workflowId, input } = item;
    if (isCarried(input)) return runtime.startItem(workflowId, input, item.task ?? '');
    return runtime.startItem(workflowId, isCurrent ? forThisFormat(workflowId, input) : input, input.task);
  });
  job.show();
  await Promise.all(starting);
  return true;
}

/** `told` holds the items that have heard already. One that has ended cannot be told, and need not be. */
async function brakeItems({ runtime, state }: Job, told: Set<string>): Promise<void> {
  const untold = state.open.map(({ workflowId }) => workflowId).filter((id) => !told.has(id));
  for (const id of untold) told.add(id);
  await Promise.allSettled(
    untold.map((id) => runtime.signal(id, FAMILY_SIGNALS.brake, state.round.brake, SHIELDED)),
  );
}

async function lookUp(job: Job): Promise<void> {
  const { runtime } = job;
  const request = { workflowIds: job.state.open.map((item) => item.workflowId), cancel: runtime.cancelled };
  const summary = `${request.cancel ? 'cancel' : 'look up'} ${plural(request.workflowIds.length, 'item')}`;
  // One that fails leaves its work to the next.
  const found = await runtime.runFree('lookUpItems', request, summary, SHIELDED).catch(() => undefined);
  for (const end of found?.ended ?? []) job.hearEnd(end);
  for (const workflowId of found?.missing ?? []) job.apply(itemDropped, workflowId);
}

async function close(job: Job, ending: Ending): Promise<JobReport> {
  const { runtime, closing } = job;
  const end = { runId: runtime.execution.id, state: stored(job.state), ending, closing };
  job.show(ending, await runtime.runFree('recordJob', end, ending.message, SHIELDED));
  return job.report(ending);
}

/** A step that keeps failing starts nothing more, and the items at work are still seen to their end. */
function orHalt<T>(job: Job, step: (job: Job) => Promise<T>): Promise<T | undefined> {
  return step(job).catch((error) => {
    const ending = job.runtime.endingIn(error);
    if (ending === RESET) throw error;
    if (!ending) job.apply(halted, failed('unknown', { code: 'job-cannot-start', text: messageOf(error) }));
    return undefined;
  });
}

async function nextNews(job: Job, seen: number, ms: number): Promise<void> {
  const { runtime } = job;
  if (job.news !== seen) return;
  await runtime
    .until(() => job.news !== seen, ms, {
      evenIfCancelled: runtime.cancelled,
      summary: 'waiting for its items',
    })
    .catch((error) => {
      if (!runtime.endingIn(error)) throw error;
    });
}

function lookEveryMs({ runtime, heardAt }: Job): number {
  const ms = Math.round((runtime.now() - heardAt) * LOOK.share);
  return Math.min(Math.max(ms, runtime.cancelled ? LOOK.cancelledMs : LOOK.leastMs), LOOK.mostMs);
}

function isLong(runtime: Runtime): boolean {
  const { events, bytes } = runtime.historySize();
  return events >= ROLLOVER.events || bytes >= ROLLOVER.bytes;
}
