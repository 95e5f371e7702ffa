// Gathers the attempts of one job that reach a worker together, and sends them as one message batch.
import type { Clock } from '../../../src/clock';
import type { ErrorLike } from '../../../src/core/errors';
import type { ModelFault } from '../../../src/core/model/faults';
import { sizeOf } from '../../../src/core/text';
import { statusOf } from '../../../src/core/tools/error-classes';
import type { BatchApi, Provider } from '../../providers/provider';
import { packMembers, type Member } from './members';

/** A batch leaves when nothing has joined it for `quietMs`, or it has reached one of the others. */
const LEAVES = { quietMs: 1000, afterMs: 4000, requests: 1000, bytes: 32 * 1024 * 1024 };
const CLOCKS_DIFFER_MS = 5000;

export type Sent = { id: string; size: number; members: string } | { fault: ModelFault };

interface Waiter {
  request: object;
  member: Member;
  answer(sent: Sent): void;
}

interface Group {
  waiters: Set<Waiter>;
  bytes: number;
  since: number;
  stopTimer?: () => void;
}

export class Gatherer {
  private readonly byJob = new Map<string, Group>();
  /** The last creation failed, and may have been billed. */
  private troubled = false;
  /** The API is there, and a test of that would use up the request that the rate limit allows. */
  private wasLimited = false;

  constructor(
    private readonly provider: Provider,
    private readonly api: BatchApi,
  ) {}

  /** Until the batch leaves, `cancelled` takes the request out of it, and `hurry` sends it at once. */
  add(
    job: string,
    { request, member }: Omit<Waiter, 'answer'>,
    clock: Clock,
    signals: { cancelled: AbortSignal; hurry: AbortSignal },
  ): Promise<Sent> {
    const { cancelled, hurry } = signals;
    const bytes = sizeOf(request);
    if ((this.byJob.get(job)?.bytes ?? 0) + bytes > LEAVES.bytes) this.leave(job, clock);
    const group = this.byJob.get(job) ?? { waiters: new Set(), bytes: 0, since: clock.now() };
    this.byJob.set(job, group);

    return new Promise<Sent>((answer) => {
      const waiter = { request, member, answer };
      const takeOut = () =>
        group.waiters.delete(waiter) &&
        answer({ fault: { errorClass: 'worker_lost', message: String(cancelled.reason), unbilled: true } });
      const stop = AbortSignal.any([cancelled, hurry]);
      stop.addEventListener('abort', () =>
        cancelled.aborted ? takeOut() : group.waiters.has(waiter) && this.leave(job, clock),
      );
      // Holding `stop` keeps it from being collected.
      group.waiters.add(Object.assign(waiter, { stop }));
      group.bytes += bytes;
      group.stopTimer?.();
      const isFull = hurry.aborted || group.waiters.size >= LEAVES.requests;
      const waitMs = isFull ? 0 : Math.min(LEAVES.quietMs, group.since + LEAVES.afterMs - clock.now());
      group.stopTimer = clock.after(waitMs, () => this.leave(job, clock));
      if (cancelled.aborted) takeOut();
    });
  }

  private leave(job: string, clock: Clock): void {
    const group = this.byJob.get(job);
    if (!group) return;
    this.byJob.delete(job);
    group.stopTimer?.();
    const waiters = [...group.waiters];
    group.waiters.clear();
    void this.send(waiters, clock);
  }

  /** After a failure that cost everyone a reservation, a free request and then one run try for all. */
  private async send(waiters: Waiter[], clock: Clock): Promise<void> {
    let fault: ModelFault | undefined;
    if (this.troubled && waiters.length > 0) {
      const tested: Promise<unknown> = this.wasLimited ? Promise.resolve() : this.api.newestAt();
      fault = await tested.then(
        () => this.create(waiters.splice(0, 1), clock),
        (error) => this.provider.fault(error, clock.now()),
      );
      this.wasLimited = fault?.errorClass === 'rate_limit';
    }
    if (fault)
      for (const waiter of waiters) waiter.answer({ fault: { ...fault, unbilled: true, tooLong: false } });
    else if (waiters.length > 0) await this.create(waiters, clock);
  }

  /** Creation has no idempotency key, so it is never sent twice. */
  private async create(waiters: Waiter[], clock: Clock): Promise<ModelFault | undefined> {
    const requests = waiters.map(({ request }) => request);
    const sentAt = clock.now();
    let sent: Sent;
    try {
      const id = await this.api.create(requests);
      sent = { id, size: requests.length, members: packMembers(waiters.map(({ member }) => member)) };
      this.troubled = false;
    } catch (error) {
      const fault = this.provider.fault(error, clock.now());
      const status = statusOf(error as ErrorLike);
      // A refusal made no batch, whoever it came from. After an error of its own, the API may have made one.
      const unbilled =
        status === 500
          ? fault.unbilled && !(await this.mayHaveMade(sentAt))
          : fault.unbilled || [400, 401, 403, 404, 405, 413, 429, 501].includes(status ?? 0);
      if (!unbilled) this.troubled = true;
      const message = `Could not create a message batch: ${fault.message}`;
      sent = { fault: { ...fault, message, unbilled, tooLong: fault.tooLong && requests.length === 1 } };
    }
    for (const waiter of waiters) waiter.answer(sent);
    return 'fault' in sent ? sent.fault : undefined;
  }

  private async mayHaveMade(sentAt: number): Promise<boolean> {
    const isOld = (madeAt = -Infinity) => madeAt < sentAt - CLOCKS_DIFFER_MS;
    return !(await this.api.newestAt().then(isOld, () => false));
  }
}
