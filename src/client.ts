import type { Client } from '@temporalio/client';
import { agentQueue } from './core/ids';
import type { Limits } from './core/protocol';
import type { Report } from './core/report';
import type { Agent } from './define';
import { connectClient, resolveTarget, type ConnectionOptions } from './temporal/connection';
import { newest } from './temporal/executions';
import { exportRun, type RunExport } from './temporal/export';
import { readRun } from './temporal/runs';
import { newRunId, startRun } from './temporal/start';
import { waitForRun, type WaitOptions } from './temporal/wait';

export type ClientOptions = ConnectionOptions;

export interface SubmitOptions {
  /** The same id with the same agent and task attaches to that run, so it is never billed twice. */
  id?: string;
  /** Each replaces the agent's own. */
  limits?: Limits;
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
    const { id = newRunId(name), taskQueue = agentQueue(name), limits } = options;
    await startRun(this.temporal, id, taskQueue, { agent: name, task, limits });
    return id;
  }

  /** Starts a run and waits for it to end. */
  async run(agent: string | Agent, task: string, options: SubmitOptions & WaitOptions = {}): Promise<Report> {
    return this.wait(await this.submit(agent, task, options), options);
  }

  wait(id: string, options?: WaitOptions): Promise<Report> {
    return waitForRun(this.temporal, id, options);
  }

  /** The report as it stands. Needs no worker. */
  async show(id: string): Promise<Report> {
    return (await readRun(this.temporal, id)).report;
  }

  /** The transcript, as valid Messages JSON, with the report. */
  export(id: string): Promise<RunExport> {
    return exportRun(this.temporal, id);
  }

  /** Asks a run to end. One that has ended already is left as it is. */
  async cancel(id: string): Promise<void> {
    const { workflowId, status } = await newest(this.temporal, id);
    if (status.name === 'RUNNING') await this.temporal.workflow.getHandle(workflowId).cancel();
  }

  /** Closes the connection, if `connect` opened it. */
  async close(): Promise<void> {
    if (this.ownsConnection) await this.temporal.connection.close();
  }
}
