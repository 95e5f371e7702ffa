import { createHash, randomUUID } from 'node:crypto';
import type { ActivitySet } from '../../../activities';
import { executeRun } from '../../../workflows/agent-run';
import { executeJob } from '../../../workflows/job/run-job';
import { servePool } from '../../../workflows/pool/budget-pool';
import { RunsClient } from '../../client/runs-client';
import { sleep } from '../../clock';
import { EMPTY_POOL, POOL_QUEUE, type Pool } from '../../core/budget/pool';
import { messageOf } from '../../core/errors';
import { isJob, WORKFLOW_TYPE } from '../../core/ids';
import type { JobInput } from '../../core/job/state';
import type { WorkflowInput } from '../../core/run/input';
import type { Status } from '../../core/run/report';
import type { ExecutionStatus, Store } from '../../history/store';
import { asReceived, MemoryExecution, type Launch } from './execution';
import { memoryRuntime, type Cluster } from './memory-runtime';
import { memoryStore, type Server } from './memory-store';
import { MemoryWorker } from './memory-worker';
import { VirtualClock } from './virtual-clock';

export interface WorldOptions {
  /** With a seed, every id, time and random number is the same on each run. */
  seed?: string;
  /** The longest that a message takes to arrive. Each takes a random part of it. */
  latencyMs?: number;
}

const SEEDED_START = Date.UTC(2026, 0, 1);

const CLOSED_AS: Partial<Record<Status, ExecutionStatus>> = { answered: 'COMPLETED', cancelled: 'CANCELLED' };

/** A stand-in for Temporal and its workers, in this process and on virtual time. It is for tests alone. */
export class World implements Cluster {
  readonly clock: VirtualClock;
  readonly executions: MemoryExecution[] = [];
  readonly chunks: Server['chunks'] = new Map();
  readonly store: Store;
  readonly client: RunsClient;
  private readonly workers: MemoryWorker[] = [];
  private readonly seed: string;
  private awaitingWorker: (() => void)[] = [];
  private draws = 0;
  private launches = 0;

  constructor(private readonly options: WorldOptions = {}) {
    this.seed = options.seed ?? randomUUID().slice(0, 8);
    this.clock = new VirtualClock(options.seed === undefined ? Date.now() : SEEDED_START);
    this.store = memoryStore(this);
    this.client = new RunsClient(this.store);
  }

  random(): number {
    return createHash('md5').update(`${this.seed} ${this.draws++}`).digest().readUInt32BE() / 2 ** 32;
  }

  travel(): Promise<unknown> {
    const { latencyMs } = this.options;
    return sleep(this.clock, latencyMs ? this.random() * latencyMs : 0);
  }

  addWorker(activities: ActivitySet, queues: string[]): MemoryWorker {
    const worker = new MemoryWorker(activities, [...queues, POOL_QUEUE], this.store, this.clock);
    this.workers.push(worker);
    for (const look of this.awaitingWorker.splice(0)) look();
    return worker;
  }

  serves(taskQueue: string): boolean {
    return this.serving(taskQueue).length > 0;
  }

  async workerFor(taskQueue: string): Promise<MemoryWorker> {
    while (!this.serves(taskQueue)) await new Promise<void>((look) => this.awaitingWorker.push(look));
    const workers = this.serving(taskQueue);
    return workers[workers.length > 1 ? Math.floor(this.random() * workers.length) : 0]!;
  }

  latest(workflowId: string): MemoryExecution | undefined {
    return this.executions.findLast(({ launch }) => launch.workflowId === workflowId);
  }

  launch(launch: Launch): MemoryExecution {
    const execution = new MemoryExecution(launch, `${this.seed}-${++this.launches}`, this.clock);
    this.executions.push(execution);
    void this.execute(execution).catch((error) => {
      const failure = { message: messageOf(error), report: () => Promise.resolve(undefined) };
      if (execution.isOpen) execution.close('FAILED', { failure });
    });
    return execution;
  }

  async terminate(workflowId: string): Promise<void> {
    await this.travel();
    const execution = this.latest(workflowId);
    if (execution?.isOpen) execution.close('TERMINATED');
  }

  /** As retention does. Gives how many executions it deleted. */
  deleteClosed(which: (execution: MemoryExecution) => boolean = () => true): number {
    const kept = this.executions.filter((execution) => execution.isOpen || !which(execution));
    return this.executions.splice(0, Infinity, ...kept).length - kept.length;
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.close()));
    this.clock.stop();
  }

  private serving(taskQueue: string): MemoryWorker[] {
    return this.workers.filter(({ available, queues }) => available && queues.includes(taskQueue));
  }

  private async execute(execution: MemoryExecution): Promise<void> {
    const { launch, runId } = execution;
    const runtime = memoryRuntime(this, execution);
    const input = asReceived(launch.input);
    const outcome =
      launch.type === WORKFLOW_TYPE
        ? await executeRun(runtime, input as WorkflowInput)
        : isJob(launch)
          ? await executeJob(runtime, input as JobInput)
          : { next: await servePool(runtime, (input as Pool | undefined) ?? EMPTY_POOL) };
    if (!execution.isOpen) return;
    if ('next' in outcome) {
      const next = this.launch({ ...launch, input: outcome.next, memo: execution.memo, previousId: runId });
      return execution.close('CONTINUED_AS_NEW', { nextId: next.runId });
    }
    const { report } = outcome;
    const status = CLOSED_AS[report.status] ?? 'FAILED';
    const failure = { message: report.message, report: execution.store(report) };
    if (status !== 'CANCELLED') execution.report = report;
    execution.close(status, status === 'FAILED' ? { failure } : {});
  }
}
