import type { Client } from '@temporalio/client';
import { agentQueue } from './core/ids';
import type { PoolReport } from './core/pool';
import type { Limits } from './core/protocol';
import type { PendingApproval, Report, Step } from './core/report';
import type { Agent } from './define';
import { connectClient, resolveTarget, type ConnectionOptions } from './temporal/connection';
import { cancelRun, decide, resumeRun, steerRun, type ResumeOptions } from './temporal/control';
import { exportRun, type RunExport } from './temporal/export';
import { listRuns, type ListedRun, type ListOptions } from './temporal/list';
import { setPool, showPool, type PoolOptions } from './temporal/pools';
import { readRun } from './temporal/runs';
import { newRunId, startRun } from './temporal/start';
import { liveEvents, recordedEvents, type FollowOptions, type RunEvent } from './temporal/steps';
import { waitForRun, type WaitOptions } from './temporal/wait';

export type ClientOptions = ConnectionOptions;

export interface SubmitOptions {
  /** The same id with the same agent and task attaches to that run, so it is never billed twice. */
  id?: string;
  /** Each replaces the agent's own. */
  limits?: Limits;
  /** A shared budget, made with `setPool`, that must also cover the run. */
  pool?: string;
  /** For an agent that your own Temporal worker serves. Default `loopfuse.<agent>`. */
  taskQueue?: string;
}

/** Starts runs, reads them and acts on them. A run that stops or fails is a report, never an exception. */
export class AgentClient {
  private ownsConnection = false;

  /** Wraps a Temporal client that you already have. */
  constructor(private readonly temporal: Client) {}

  static async connect(options: ClientOptions = {}): Promise<AgentClient> {
    const client = new AgentClient(await connectClient(await resolveTarget(options)));
    client.ownsConnection = true;
    return client;
  }

  /** Starts a run and returns its id. */
  async submit(agent: string | Agent, task: string, options: SubmitOptions = {}): Promise<string> {
    const name = typeof agent === 'string' ? agent : agent.name;
    const { id = newRunId(name), taskQueue = agentQueue(name), limits, pool } = options;
    await startRun(this.temporal, id, taskQueue, { agent: name, task, limits, pool });
    return id;
  }

  /** Starts a run and waits for it to end. */
  async run<Output = unknown>(
    agent: string | Agent<Output>,
    task: string,
    options: SubmitOptions & WaitOptions = {},
  ): Promise<Report<Output>> {
    return this.wait(await this.submit(agent, task, options), options);
  }

  wait<Output = unknown>(id: string, options?: WaitOptions): Promise<Report<Output>> {
    return waitForRun(this.temporal, id, options) as Promise<Report<Output>>;
  }

  /** The report as it stands. Needs no worker. */
  async show(id: string): Promise<Report> {
    return (await readRun(this.temporal, id)).report;
  }

  /** The transcript, as valid Messages JSON, with the report. */
  export(id: string): Promise<RunExport> {
    return exportRun(this.temporal, id);
  }

  list(options?: ListOptions): Promise<ListedRun[]> {
    return listRuns(this.temporal, options);
  }

  /** The step log, from its start. Needs no worker. */
  async *steps(id: string, options: FollowOptions = {}): AsyncGenerator<Step> {
    for await (const event of recordedEvents(this.temporal, id, options))
      if ('step' in event) yield event.step;
  }

  /** The steps and the model's text as it streams, until the run ends. */
  watch(id: string, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<RunEvent> {
    return liveEvents(this.temporal, id, signal);
  }

  /** Asks a run to end. One that has ended already is left as it is. */
  cancel(id: string): Promise<void> {
    return cancelRun(this.temporal, id);
  }

  /** Adds a message at the run's next turn. */
  steer(id: string, text: string): Promise<void> {
    return steerRun(this.temporal, id, text);
  }

  /** Lets a waiting call run. `call` may be left out while only one is waiting. */
  approve(id: string, call?: string): Promise<PendingApproval> {
    return decide(this.temporal, id, 'approve', { call });
  }

  deny(id: string, call?: string, reason?: string): Promise<PendingApproval> {
    return decide(this.temporal, id, 'deny', { call, reason });
  }

  /** Goes on with a run that has ended, under the same id and with its spend carried. */
  resume(id: string, options?: ResumeOptions): Promise<void> {
    return resumeRun(this.temporal, id, options);
  }

  /** Makes a shared budget, or changes its limit. What it has spent stays spent. */
  setPool(name: string, options: PoolOptions): Promise<void> {
    return setPool(this.temporal, name, options);
  }

  showPool(name: string): Promise<PoolReport> {
    return showPool(this.temporal, name);
  }

  /** Closes the connection, if `connect` opened it. */
  async close(): Promise<void> {
    if (this.ownsConnection) await this.temporal.connection.close();
  }
}
