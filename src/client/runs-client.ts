import type { Agent } from '../agent/define';
import type { AsJson, ChangedByJson } from '../agent/output-types';
import { checkOptions, checkPassedAgent } from '../agent/slips';
import type { PoolReport } from '../core/budget/pool';
import { agentQueue } from '../core/ids';
import type { Limits } from '../core/run/input';
import type { Ended, Report, Step } from '../core/run/report';
import type { FollowOptions } from '../history/entries';
import { exportRun, type RunExport } from '../history/export';
import { liveEvents } from '../history/live';
import { readRun } from '../history/runs';
import { recordedEvents, type RunEvent } from '../history/steps';
import type { Store } from '../history/store';
import { cancelRun, steerRun } from './control';
import { decide, type DecidedCall } from './decide';
import { listRuns, type ListedRun, type ListOptions } from './list';
import { setPool, showPool, type PoolOptions } from './pools';
import { resumeRun, type ResumeOptions } from './resume';
import { newId, startRun } from './start';
import { waitForRun, type WaitOptions } from './wait';

export interface SubmitOptions {
  /** The same id with the same agent and task attaches to that run, so it is never billed twice. */
  id?: string;
  /** Each replaces the agent's own. Without one, the lower of the passed agent's and the worker's applies. */
  limits?: Limits;
  /** A shared budget, made with `setPool`, that must also cover the run. */
  pool?: string;
  /** For an agent that your own Temporal worker serves. Default `loopfuse.<agent>`. */
  taskQueue?: string;
}

const SUBMIT_OPTIONS = ['id', 'limits', 'pool', 'taskQueue', 'signal', 'onWaiting'];

/** The methods of `AgentClient`, over whichever store keeps the runs. */
export class RunsClient {
  constructor(private readonly store: Store) {}

  /** Starts a run and returns its id. */
  async submit(agent: string | Agent, task: string, options: SubmitOptions = {}): Promise<string> {
    const name = typeof agent === 'string' ? agent : agent.name;
    checkOptions(options, SUBMIT_OPTIONS, `Cannot run "${name}"`);
    if (typeof agent !== 'string') checkPassedAgent(agent, `Cannot run "${name}"`);
    const { id = newId(name), taskQueue = agentQueue(name), limits, pool } = options;
    const agentLimits = typeof agent === 'string' ? undefined : agent.limits;
    await startRun(this.store, id, taskQueue, { agent: name, task, limits, agentLimits, pool });
    return id;
  }

  /** Starts a run and waits for it to end. */
  run<Output>(
    agent: Agent<Output> & ChangedByJson<Output>,
    task: string,
    options?: SubmitOptions & WaitOptions,
  ): Promise<Ended<AsJson<Output>>>;
  run<Output = unknown>(
    agent: string | Agent<Output>,
    task: string,
    options?: SubmitOptions & WaitOptions,
  ): Promise<Ended<Output>>;
  async run(agent: string | Agent, task: string, options: SubmitOptions & WaitOptions = {}): Promise<Report> {
    return this.wait(await this.submit(agent, task, options), options);
  }

  wait<Output = unknown>(id: string, options?: WaitOptions): Promise<Ended<Output>> {
    return waitForRun(this.store, id, options) as Promise<Ended<Output>>;
  }

  /** The report as it stands. Needs no worker. */
  async show(id: string): Promise<Report> {
    return (await readRun(this.store, id)).report;
  }

  /** The transcript, as valid Messages JSON, with the report. */
  export(id: string): Promise<RunExport> {
    return exportRun(this.store, id);
  }

  list(options?: ListOptions): Promise<ListedRun[]> {
    return listRuns(this.store, options);
  }

  /** The step log, from its start. Needs no worker. */
  async *steps(id: string, options: FollowOptions = {}): AsyncGenerator<Step> {
    for await (const event of recordedEvents(this.store, id, options)) if ('step' in event) yield event.step;
  }

  /** The steps and the model's text as it streams, until the run ends. */
  watch(id: string, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<RunEvent> {
    return liveEvents(this.store, id, signal);
  }

  /** Asks a run to end. One that has ended already is left as it is. */
  cancel(id: string): Promise<void> {
    return cancelRun(this.store, id);
  }

  /** Adds a message at the run's next turn. */
  steer(id: string, text: string): Promise<void> {
    return steerRun(this.store, id, text);
  }

  /** Lets a waiting call run. `call` may be left out while only one is waiting. Throws if another decision came first. */
  approve(id: string, call?: string): Promise<DecidedCall> {
    return decide(this.store, id, 'approve', { call });
  }

  deny(id: string, call?: string, reason?: string): Promise<DecidedCall> {
    return decide(this.store, id, 'deny', { call, reason });
  }

  /** Goes on with a run that has ended, under the same id and with its spend carried. */
  async resume(id: string, options: ResumeOptions = {}): Promise<void> {
    checkOptions(options, ['limits', 'message', 'taskQueue', 'pool', 'outage'], `Cannot resume "${id}"`);
    return resumeRun(this.store, id, options);
  }

  /** Makes a shared budget, or changes its limit. What it has spent stays spent. */
  setPool(name: string, options: PoolOptions): Promise<void> {
    return setPool(this.store, name, options);
  }

  showPool(name: string): Promise<PoolReport> {
    return showPool(this.store, name);
  }
}
