// A run's ties to its subagents, its parent and its job. They share money, and the top one speaks for them all.
import type { Stop } from '../../src/core/conversation/messages';
import { openTo, waitingFor, type Pending, type Verdict } from '../../src/core/people/decisions';
import type { Milestone } from '../../src/core/run/protocol';
import {
  running,
  stopped,
  type Ending,
  type PendingApproval,
  type Standing,
} from '../../src/core/run/report';
import { SIGNALS } from '../../src/core/run/signals';
import type { RunState } from '../../src/core/run/state';
import {
  FAMILY_SIGNALS,
  idBelow,
  isAsking,
  isBrake,
  ownerOf,
  pendingBelow,
  previewOf,
  type Asking,
  type Brake,
} from '../../src/core/subagents/family';
import type { Runtime } from '../runtime/runtime';

/** What a family needs of its run. */
interface Member {
  readonly id: string;
  readonly runtime: Runtime;
  readonly state: RunState;
  readonly isCurrent: boolean;
  readonly requests: { withdraw(): void };
  record(standing: Standing, facts: Pick<Milestone, 'subagents' | 'results' | 'messages'>): Promise<void>;
}

export const waitingForSubagents = (count: number): Standing =>
  running({ code: 'waiting-for-subagents', count });

const STOP_AGAIN_MS = 1000;

export class Family {
  /** Set once a call of any of them has cost more than its worst case. */
  braked?: Ending;
  private readonly children = new Map<string, Asking & { isWithdrawn?: boolean }>();
  /** Signals and milestones leave one after another, so that they arrive in order. */
  private outbox?: Promise<unknown>;

  constructor(private readonly run: Member) {}

  listen(): void {
    const { runtime } = this.run;
    runtime.onSignal(FAMILY_SIGNALS.brake, (news) => isBrake(news) && this.hearBrake(news));
    runtime.onSignal(FAMILY_SIGNALS.asking, (news) => isAsking(news) && this.hearAsking(news));
    runtime.onSignal(FAMILY_SIGNALS.withdraw, () => this.withdraw());
  }

  /** Defined while something is on its way. An execution must not close before that has left. */
  get sending(): Promise<unknown> | undefined {
    return this.outbox;
  }

  join(child: string): void {
    this.children.set(child, { run: child });
  }

  /** For a subagent that has ended. True if it was told of a new message. */
  leave(child: string): boolean {
    const was = this.children.get(child);
    this.children.delete(child);
    if (was && isWaiting(was)) this.show();
    return was?.isWithdrawn === true;
  }

  brake(ending: Ending): void {
    this.spread(ending, { run: this.run.id, cause: ending.fact });
  }

  /** Tells the parent which calls wait now, and what came of earlier ones. */
  tellParent(pending: Pending, results?: Asking['results']): void {
    const { parentWorkflow } = this.run.state;
    const news: Asking = { run: this.run.id, ...previewOf(pending), results };
    if (parentWorkflow) this.signal(parentWorkflow, FAMILY_SIGNALS.asking, news);
  }

  /** The subagents' calls that a verdict can decide. */
  openTo(verdict: Verdict): PendingApproval[] {
    return openTo(verdict, this.pending ?? {});
  }

  /** Hands a decision to the subagent whose call it is, which has the last word. */
  passOn(verdict: Verdict, call: string, decision: object): void {
    const owner = ownerOf(this.run.id, call);
    this.signal(owner.run, verdict, { ...decision, call: owner.call });
  }

  /** For a new message: no call that waits for a person may run, here or below. */
  withdraw(): void {
    this.run.requests.withdraw();
    const waiting = [...this.children.values()].filter(isWaiting);
    for (const { run } of waiting) {
      this.children.set(run, { run, isWithdrawn: true });
      this.signal(run, FAMILY_SIGNALS.withdraw, {});
    }
    if (waiting.length > 0) this.show();
  }

  /** A subagent that is only just starting misses a signal, so any that is still at work is told again. */
  stop(stop: Stop): void {
    const told = [...this.children.keys()];
    const tell = () => {
      for (const id of told) if (this.children.has(id)) this.signal(id, SIGNALS.stop, stop);
    };
    tell();
    if (told.length > 0) void this.run.runtime.sleep(STOP_AGAIN_MS, 'stop the subagents').then(tell);
  }

  private get pending(): Pending | undefined {
    return pendingBelow(this.run.id, [...this.children.values()]);
  }

  private hearBrake(brake: Brake): void {
    this.spread(stopped('budget', { code: 'braked', run: brake.run, cause: brake.cause }), brake);
  }

  private spread(ending: Ending, brake: Brake): void {
    if (this.braked) return;
    this.braked = ending;
    const { parentWorkflow, job } = this.run.state;
    const others = [parentWorkflow ?? job?.id ?? [], ...this.children.keys()].flat();
    if (this.run.isCurrent) for (const id of others) this.signal(id, FAMILY_SIGNALS.brake, brake);
  }

  private hearAsking({ results, ...news }: Asking): void {
    const { id, state } = this.run;
    const known = this.children.get(news.run);
    if (!known) return;
    this.children.set(news.run, { ...news, isWithdrawn: known.isWithdrawn });
    if (state.conversation?.waiting.length) this.withdraw();
    this.show(results?.map((result) => ({ ...result, id: idBelow(id, news.run, result.id) })));
  }

  private show(results?: Asking['results']): void {
    const { run } = this;
    this.send(async () => {
      const { pending } = this;
      const subagents = pending && [...this.children.values()].filter(isWaiting).map((child) => child.run);
      const messages = run.state.conversation?.answering.map(({ messageId }) => messageId);
      const standing = pending ? waitingFor(pending) : waitingForSubagents(this.children.size);
      await run.record(standing, { subagents, results, messages });
      this.tellParent(pending ?? {}, results);
    });
  }

  private signal(workflowId: string, name: string, input: object): void {
    this.send(() => this.run.runtime.signal(workflowId, name, input, { evenIfCancelled: true }));
  }

  /** One that fails is to a run that has ended, and that needs to hear nothing more. */
  private send(work: () => Promise<void>): void {
    const sent: Promise<unknown> = (this.outbox ?? Promise.resolve())
      .then(work)
      .catch(() => undefined)
      .then(() => this.outbox === sent && (this.outbox = undefined));
    this.outbox = sent;
  }
}

const isWaiting = ({ pendingApprovals, pendingCalls }: Pending) =>
  Boolean(pendingApprovals?.length || pendingCalls?.length);
