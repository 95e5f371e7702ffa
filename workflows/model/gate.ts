// A run's waits at its model's gate: for its turn under a rate limit, and for the end of an outage.
import { toUsd } from '../../src/core/budget/money';
import type { ModelFault } from '../../src/core/model/faults';
import type { Losses } from '../../src/core/model/outage';
import { providerAnswered } from '../../src/core/model/transitions';
import type { Ticket } from '../../src/core/run/protocol';
import { failed, RUNNING, waiting, type Ending } from '../../src/core/run/report';
import { routeOf, type Outage } from '../../src/core/run/state';
import { oneLine } from '../../src/core/text';
import { repay } from '../pool/borrow';
import type { Run } from '../run';

/** Short enough to hand back the worker's activity slot, and long enough to keep the history small. */
const STRETCH_MS = 60_000;
/** What the memo shows as being retried. */
const OUTAGE = 'outage';

export function ticketFor({ state, runtime }: Run): Ticket {
  if (state.outage) {
    const { since, failedAt, fault } = state.outage;
    // The gate may know nothing of what failed, so the run keeps a distance of its own.
    const notBefore =
      failedAt + Math.max(Math.min(2000 + (failedAt - since) / 10, 8000), fault.retryAfterMs ?? 0);
    return { since: failedAt, notBefore, outage: 'waiting' };
  }
  return { since: runtime.now(), outage: state.rules.timeouts.outageMs ? 'on' : undefined };
}

/** This is working time, but no attempt. It gives a fault if the gate has learned that the run would meet one. */
export async function waitForTurn(run: Run, ticket: Ticket): Promise<ModelFault | undefined> {
  const { model, via } = routeOf(run.state);
  while (!run.interruption) {
    const waitMs = Math.min(STRETCH_MS, run.timeLeftMs);
    const { ready, fault, elapsedMs } = await run.runtime.runFree(
      'waitAtGate',
      { model, via, ticket, waitMs },
      `waiting for its turn at ${model}`,
    );
    run.countWork(elapsedMs);
    if (ready) return fault;
  }
  return undefined;
}

/** Waits one stretch, so that the loop can roll a long outage over. `ready` means that the run may try again. */
export async function waitOutOutage(run: Run, outage: Outage): Promise<Ending | 'ready' | undefined> {
  const { since, fault } = outage;
  const { outageMs = 0 } = run.state.rules.timeouts;
  const { model, via, batch } = routeOf(run.state);
  const leftMs = () => since + outageMs - run.runtime.now();
  if (leftMs() <= 0)
    return failed(fault.errorClass, { code: 'provider-down', ms: outageMs, text: fault.message });

  if (!run.isWaiting) {
    const [waitingSince, until] = [since, since + outageMs].map((time) =>
      new Date(time).toISOString().replace(/\.\d+/, ''),
    );
    const trouble = { errorClass: fault.errorClass, text: oneLine(fault.message, 200) };
    const fact = {
      code: 'waiting-for-provider',
      model,
      since: waitingSince!,
      until: until!,
      ...trouble,
    } as const;
    const isNews = run.retrying?.label !== OUTAGE;
    if (isNews) run.note(fact, 'retry');
    run.retrying = { label: OUTAGE, isModel: true };
    await repay(run);
    await run.record({ ...waiting(fact), waitingSince });
    if (isNews) run.notify('onWaiting');
  }
  const request = { model, via, ticket: ticketFor(run), waitMs: Math.min(STRETCH_MS, leftMs()), outage };
  const summary = `waiting for ${model} to come back`;
  // Batches pass no gate: the worker that gathers them finds out for all whether the provider is back.
  if (batch) await run.runtime.sleep(Math.min(batchPauseMs(outage), leftMs()), summary);
  const { ready } = batch ? { ready: true } : await run.runtime.runFree('waitAtGate', request, summary);
  run.skipTime();
  if (!ready) return undefined;
  run.show(RUNNING);
  return 'ready';
}

const batchPauseMs = ({ since, failedAt, fault }: Outage) =>
  Math.ceil(Math.max(Math.min(5000 + (failedAt - since) / 4, 5 * STRETCH_MS), fault.retryAfterMs ?? 0));

export function tooCostly({ state }: Run, { lost, attempts }: Losses): Ending {
  const { errorClass = 'transient', message } = state.outage?.fault ?? {};
  return failed(errorClass, {
    code: 'outage-too-costly',
    text: message,
    calls: attempts,
    lostUsd: toUsd(lost),
  });
}

export function endOutage(run: Run): void {
  const { outage } = run.state;
  run.apply(providerAnswered);
  if (!outage) return;
  run.note({ code: 'provider-back', ms: run.runtime.now() - outage.since });
}
