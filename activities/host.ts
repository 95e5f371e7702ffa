// All that a running activity needs from whatever runs it: a Temporal worker or, in tests, the test's process.
import { LRUCache } from 'lru-cache';
import type { Clock } from '../src/clock';
import { runOf } from '../src/core/ids';
import type { Execution } from '../src/core/run/input';
import type { ActivityName, Checkpoint, InputOf, OutputOf } from '../src/core/run/protocol';
import type { ContextRef } from '../src/core/transcript/context';
import type { Store } from '../src/history/store';

export interface Host {
  /** Names the running activity, and with it any context that it produces. */
  readonly here: ContextRef;
  /** Stands for one namespace of one cluster. A process may serve several, whose ids mean nothing to each other. */
  readonly site: string;
  readonly store: Store;
  readonly clock: Clock;
  /** Aborts when the run is cancelled or the worker gives the activity up. Its reason is a sentence that says which. */
  readonly cancelled: AbortSignal;
  /** Aborts when a person stops the reply that a model call, a wait at the gate or a tool belongs to. */
  readonly stopped: AbortSignal;
  /** Aborts when the worker begins to shut down, which work that only waits should not hold up. */
  readonly draining: AbortSignal;
  /** A sleep in which nothing real is at work, so that virtual time may pass. `signal` cuts it short. */
  idle(ms: number, signal?: AbortSignal): Promise<unknown>;
  /** Asks the server whether the attempt is still wanted. False too when the server cannot be reached. */
  stillWanted(): Promise<boolean>;
  /** Sets what each heartbeat carries from now on. */
  heartbeatWith(details: () => unknown): void;
  /** Says that those details have changed, and that someone may be watching. */
  showLive(): void;
}

export type Implementations = {
  [Name in ActivityName]: (input: InputOf<Name>, host: Host) => Promise<OutputOf<Name>>;
};

/** The id of the run, which outlasts rollovers and resumes. */
export const currentRun = ({ here }: Host): string => runOf(here.workflowId);

/** For work that a stop ends as a cancel would. */
export function cancelledByStop(host: Host): Host {
  const either = new AbortController();
  const pass = (signal: AbortSignal, reason: () => unknown) =>
    signal.aborted ? either.abort(reason()) : signal.addEventListener('abort', () => either.abort(reason()));
  pass(host.cancelled, () => host.cancelled.reason);
  pass(host.stopped, () => 'A person stopped the reply.');
  return { ...host, cancelled: either.signal };
}

/** The store for an activity. One that outlives the deletion of its run must not leave a file behind. */
export const storeFor = ({ workflowId, runId }: Execution, store: Store): Store => ({
  ...store,
  async putChunk(...chunk) {
    const { status = 'TERMINATED' } = (await store.describe(workflowId, runId)) ?? {};
    if (status === 'TERMINATED') throw new Error('The run has been terminated or deleted.');
    return store.putChunk(...chunk);
  },
});

export class WasReset extends Error {}

/** A reset replays under a new execution id. The workflow cannot branch on that without breaking replay. */
export function refuseReset({ here }: Host, input: Checkpoint | { runId: string }): void {
  const writtenBy = input.runId ?? (input as Checkpoint).context.runId;
  if (here.runId !== writtenBy) throw new WasReset('The workflow was reset.');
}

// The name under which a worker keeps anything for a run. The run's id will not do: another namespace or cluster may
// have the same one, and it can be used again once retention has deleted the run. An execution's id is never repeated.

/** For an execution that took its run over from another: the key that the run had there. */
const inherited = new LRUCache<string, string>({ max: 50_000 });

const ownKey = (site: string, { workflowId, runId }: Execution) => JSON.stringify([site, workflowId, runId]);

function keyOf(site: string, execution: Execution): string {
  const own = ownKey(site, execution);
  return inherited.get(own) ?? own;
}

export const runKey = ({ site, here }: Host): string => keyOf(site, here);

/** After a rollover or a resume, a run keeps its shell and its sessions. A fork is another run, and gets none. */
export function continueFrom(host: Host, source: Execution): void {
  const { site, here } = host;
  if (runOf(source.workflowId) === currentRun(host)) inherited.set(ownKey(site, here), keyOf(site, source));
}
