// An item's dealings with its job. For a run that has none, these do nothing.
import { roomFor, spent } from '../../src/core/budget/ledger';
import { formatNano, type Nano } from '../../src/core/budget/money';
import { runOf } from '../../src/core/ids';
import { itemEndOf, JOB_SIGNALS, type Ask, type Grant, type Needs } from '../../src/core/job/loan';
import { jobRoom } from '../../src/core/run/limits';
import { jobLent, jobWanted } from '../../src/core/run/money';
import { waiting, type Report } from '../../src/core/run/report';
import { bookOf, routeOf, type RunState } from '../../src/core/run/state';
import { repay } from '../pool/borrow';
import type { Run } from '../run';
import type { Runtime } from '../runtime/runtime';
import { waitFor } from '../wait-for';

const PROMPT_MS = 5000;
/** Asking again finds out whether the job has gone. Other items may hold its money for days. */
const ASK_AGAIN_MS = { first: 15_000, most: 1_800_000 };

/** Gets `want` if the job has it, waiting while it is lent to others, or else what is left down to `atLeast`. */
export async function borrowFromJob(
  run: Run,
  { want, atLeast }: { want: Nano; atLeast: Nano },
): Promise<void> {
  const { runtime } = run;
  const { job, ledger } = run.state;
  if (!job) return;
  run.apply(jobWanted, want);
  if (jobRoom(run.state) >= want) return;

  const { workflowId, id: runId } = runtime.execution;
  const serial = Math.max(runtime.now(), (run.grant?.serial ?? 0) + 1);
  const ask: Ask = { workflowId, serial, spent: spent(ledger).nano, want, atLeast };
  const isAnswered = () => run.grant?.serial === serial;
  const send = () =>
    runtime.runFree('askJob', { runId, job: job.id, ask }, `ask the job for ${formatNano(want)}`);
  run.apply(jobLent, ask.spent);
  if ((await send()) && !(await runtime.until(isAnswered, PROMPT_MS))) {
    // The item that holds the job's money may be waiting for the pool's.
    await repay(run);
    let asks = 0;
    await waitFor(run, {
      standing: waiting({ code: 'waiting-for-job', job: runOf(job.id) }),
      isOver: isAnswered,
      stretchMs: () => Math.min(ASK_AGAIN_MS.first * 2 ** asks++, ASK_AGAIN_MS.most),
      goOn: async () => !isAnswered() && send(),
    });
  }
  run.countWork(0);
  if (isAnswered()) run.apply(jobLent, run.grant!.upTo);
  else run.grant = undefined;
}

export function hearGrant(run: Run, input: unknown): void {
  const grant = input as Partial<Grant> | undefined;
  if (Number.isSafeInteger(grant?.upTo) && grant!.serial! >= (run.grant?.serial ?? 0))
    run.grant = grant as Grant;
}

/** A job that has rolled over no longer hears of its children from Temporal. One that misses this looks the item up. */
export async function tellJob(
  runtime: Runtime,
  job: string,
  report: Report,
  state?: RunState,
): Promise<void> {
  const end = { ...itemEndOf(runtime.execution.workflowId, report), needs: state && needsOf(state) };
  await runtime.signal(job, JOB_SIGNALS.ended, end, { evenIfCancelled: true }).catch(() => undefined);
}

function needsOf(state: RunState): Needs {
  const { usefulOutputTokens: tokens, countMargin } = bookOf(state).budget;
  const promptTokens = Math.ceil(state.size.tokens * countMargin.factor) + countMargin.tokens;
  const lastCall = roomFor({
    price: routeOf(state).price,
    promptTokens,
    maxTokens: tokens,
    leastTokens: tokens,
  });
  const full = state.job?.wanted ?? 0;
  return { full, least: Math.min(full, spent(state.ledger).nano + lastCall.nano) };
}
