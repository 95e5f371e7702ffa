import type { Agent } from '../agent/define';
import type { Untyped } from '../agent/hooks';
import { checkLabels } from '../agent/labels';
import type { AsJson } from '../agent/output-types';
import { checkOptions, checkPassedAgent } from '../agent/slips';
import { freezeVars, varsToSend } from '../agent/vars';
import type { PoolReport } from '../core/budget/pool';
import { UsageError } from '../core/errors';
import { agentQueue, isJob } from '../core/ids';
import { isRecord } from '../core/json';
import type { Limits, RunInput } from '../core/run/input';
import type { Labels } from '../core/run/labels';
import type { Ended, Report, Step } from '../core/run/report';
import type { Content } from '../core/transcript/content';
import { liveEvents, runSteps, type WatchOptions } from '../history/follow/live';
import type { RunEvent, ToolEvent } from '../history/follow/news';
import { findJob, readRunOrJob } from '../history/job/jobs';
import { newestOfAnyKind } from '../history/journal/executions';
import type { FollowOptions } from '../history/journal/journal';
import type { Store } from '../history/store';
import { exportRun, exportTurn, type RunExport, type TurnExport } from '../history/transcript/export';
import { changedFiles, type ChangedFile } from '../history/workspace/changes';
import { cancelRun, steerRun } from './control';
import { decide, type DecidedCall } from './decide';
import { deleteRun, type Deleted } from './delete';
import { forkRun, type ForkOptions } from './fork';
import { readInbox, readToolSchema, type InboxOptions, type WaitingCall } from './inbox';
import { resumeJob, type JobChanges } from './job/resume';
import { mapItems, waitForJob, type MapItem, type MapOptions, type MapResult } from './job/wait';
import { listRuns, type ListedRun, type ListOptions } from './list';
import { makePoolIfNew, poolName, setPool, showPool, type PoolChoice, type PoolOptions } from './pools';
import { sendAndWait } from './reply';
import { resumeRun, type ResumeOptions } from './resume';
import { overview, type Overview } from './spend/overview';
import { spendRows, type SpendFilter, type SpendOptions, type SpendRow } from './spend/spend';
import { newId, startRun } from './start';
import { stopReply } from './stop';
import { waitForRun, type WaitOptions } from './wait';

export interface SubmitOptions<Vars = Untyped> {
  /** For the agent's tools and hooks, such as whom the run serves. They are stored in the history, so give no secrets. */
  vars?: Vars;
  /** Short text to find the run by, such as `{ customer: 'acme' }`. Temporal indexes it, so it is not encrypted. */
  labels?: Labels;
  /** The same id with the same agent and task attaches to that run, so it is never billed twice. */
  id?: string;
  /** Each replaces the agent's own. Without one, the lower of the passed agent's and the worker's applies. */
  limits?: Limits;
  /** A shared budget that must also cover the run: its name, or `{ name, usd, per }` to make it on first use. */
  pool?: PoolChoice;
  /** For an agent that your own Temporal worker serves. Default `loopfuse.<agent>`. */
  taskQueue?: string;
}

export interface SendOptions<Vars = Untyped> extends Omit<SubmitOptions<Vars>, 'id'>, WaitOptions {
  /** A message with an id that the conversation has taken is not taken again, and gets the same reply. */
  messageId?: string;
  /** Takes the place of the message `messageId`, and of all after it. Spend and the record of effects stay. */
  replace?: boolean;
}

export interface DecisionOptions {
  /** Who did it. The step log records it. */
  by?: string;
}

const RUN_OPTIONS = ['limits', 'pool', 'taskQueue', 'vars', 'labels'];

/** What a run of this agent is started with, and where. */
export async function inputFor(
  agent: string | Agent,
  task: Content,
  options: Omit<SubmitOptions, 'id'>,
  idOption: string,
): Promise<RunInput & { taskQueue: string }> {
  const {
    name,
    limits: agentLimits,
    vars: schema,
  }: Partial<Agent> & Pick<Agent, 'name'> = typeof agent === 'string' ? { name: agent } : agent;
  const subject = `Cannot run "${name}"`;
  checkOptions(options, [idOption, ...RUN_OPTIONS], subject);
  if (typeof agent !== 'string') checkPassedAgent(agent, subject);
  const { taskQueue = agentQueue(name), limits } = options;
  const pool = poolName(options.pool, subject);
  const labels = checkLabels(options.labels, subject);
  const vars = varsToSend(options.vars, subject);
  if (schema && vars) await freezeVars(schema, vars, subject);
  return { agent: name, task, limits, agentLimits, pool, vars, labels, taskQueue };
}

function only<Options extends object>(
  given: Options | undefined,
  subject: string,
  ...names: string[]
): Partial<Options> {
  const options = given ?? {};
  if (!isRecord(options))
    throw new UsageError(`${subject}: its options must be an object, with ${names.join(' or ')}.`);
  checkOptions(options, names, subject);
  return options as Partial<Options>;
}

/** The methods of `AgentClient`, over whichever store keeps the runs. */
export class RunsClient {
  /** The address of the Temporal UI, where it is known. */
  protected uiUrl?: string;

  constructor(private readonly store: Store) {}

  /** Starts a run and returns its id. */
  async submit<Vars = Untyped>(
    agent: string | Agent<unknown, Untyped, Vars>,
    task: Content,
    options: SubmitOptions<NoInfer<Vars>> = {},
  ): Promise<string> {
    const { taskQueue, ...input } = await inputFor(agent, task, options, 'id');
    const { id = newId(input.agent) } = options;
    await makePoolIfNew(this.store, options.pool);
    await startRun(this.store, id, taskQueue, input);
    return id;
  }

  /** Starts a run and waits for it to end. */
  async run<Output = unknown, Vars = Untyped>(
    agent: string | Agent<Output, Untyped, Vars>,
    task: Content,
    options: SubmitOptions<NoInfer<Vars>> & WaitOptions = {},
  ): Promise<Ended<AsJson<Output>>> {
    const { signal, onWaiting, ...rest } = options;
    return this.wait(await this.submit(agent, task, rest), { signal, onWaiting });
  }

  /**
   * Starts a conversation or goes on with it. It resolves once this message is answered, or the run waits for a
   * person, stops or fails.
   */
  async send<Output = unknown, Vars = Untyped>(
    agent: string | Agent<Output, Untyped, Vars>,
    id: string,
    message: Content,
    options: SendOptions<NoInfer<Vars>> = {},
  ): Promise<Ended<AsJson<Output>>> {
    const { signal, onWaiting, replace = false, ...rest } = options;
    const input = await inputFor(agent, message, rest, 'messageId');
    if (typeof replace !== 'boolean' || (replace && options.messageId === undefined))
      throw new UsageError(
        `Cannot send to "${id}": replace must be true or false, and needs the messageId to replace.`,
      );
    await makePoolIfNew(this.store, options.pool);
    const delivery = { ...input, messageId: options.messageId, replace: replace ? {} : undefined };
    return sendAndWait(this.store, id, delivery, { signal, onWaiting }) as Promise<Ended<AsJson<Output>>>;
  }

  /** Runs the agent on each item, as one durable job under one budget, and waits for all of them. */
  map<Output = unknown, Vars = Untyped>(
    agent: string | Agent<Output, Untyped, Vars>,
    items: Iterable<MapItem<NoInfer<Vars>>>,
    options: MapOptions,
  ): Promise<MapResult<AsJson<Output>>> {
    return mapItems(this.store, agent, items, options) as Promise<MapResult<AsJson<Output>>>;
  }

  /** Waits for a run or a job to end, or for a conversation to have answered every message. */
  async wait<Output = unknown>(id: string, options?: WaitOptions): Promise<Ended<Output>> {
    only(options, `Cannot wait for "${id}"`, 'signal', 'onWaiting', 'onProgress');
    if (isJob(await newestOfAnyKind(this.store, id)))
      return (await waitForJob(this.store, id, options)).report as Ended<Output>;
    return waitForRun(this.store, id, options) as Promise<Ended<Output>>;
  }

  /** The report as it stands. Needs no worker. */
  async show(id: string): Promise<Report> {
    return (await readRunOrJob(this.store, id)).report;
  }

  /** The transcript, as valid Messages JSON, with the report. With `turn`, that turn's request as it was sent. */
  export(id: string, options: { turn: number }): Promise<TurnExport>;
  export(id: string, options?: { turn?: number }): Promise<RunExport>;
  async export(id: string, options?: { turn?: number }): Promise<RunExport> {
    const { turn } = only(options, `Cannot export "${id}"`, 'turn');
    return turn === undefined ? exportRun(this.store, id) : exportTurn(this.store, id, turn);
  }

  /** What a run has changed in its workspace so far or, with `turn`, by the end of that turn. It needs no worker. */
  async files(id: string, options?: { turn?: number }): Promise<ChangedFile[]> {
    return changedFiles(this.store, id, only(options, `Cannot read the files of "${id}"`, 'turn').turn);
  }

  /**
   * Starts a new run that asks for a turn again under today's agent, and returns its id. It pays nothing for the turns
   * before. A call with an effect gets the source's result for it or, if there is none, waits for approval.
   */
  async fork(id: string, options: ForkOptions): Promise<string> {
    const names = [
      'turn',
      'message',
      'id',
      'agent',
      'limits',
      'pool',
      'vars',
      'labels',
      'liveTools',
      'taskQueue',
      'by',
    ];
    return forkRun(this.store, id, only(options, `Cannot fork "${id}"`, ...names) as ForkOptions);
  }

  list(options?: ListOptions): Promise<ListedRun[]> {
    return listRuns(this.store, options);
  }

  /** What runs have spent, by one key. Each dollar counts once, on the UTC day of its call. Needs no worker. */
  spend(options?: SpendOptions): Promise<SpendRow[]> {
    return spendRows(this.store, options);
  }

  /** Spend by every key, how runs ended, what waits or is stuck, and the pools. Needs no worker. */
  overview(filter?: SpendFilter): Promise<Overview> {
    return overview(this.store, filter);
  }

  /** The calls that wait for a person, in every run, oldest first. Needs no worker. */
  async inbox(options?: InboxOptions): Promise<WaitingCall[]> {
    return readInbox(this.store, only(options, 'Cannot read the inbox', 'labels', 'onUnreadable'));
  }

  /** The JSON Schema of a tool's arguments, as the run's model was given it. Undefined if it was given none. */
  toolSchema(id: string, tool: string): Promise<object | undefined> {
    return readToolSchema(this.store, id, tool);
  }

  /** The step log, from its start. Needs no worker. */
  steps(id: string, options: FollowOptions = {}): AsyncGenerator<Step> {
    return runSteps(this.store, id, only(options, `Cannot read the steps of "${id}"`, 'follow', 'signal'));
  }

  /** The steps and the model's text as it streams, until the run ends or the conversation goes idle. */
  watch(id: string, options?: WatchOptions & { tools?: false }): AsyncGenerator<RunEvent>;
  watch(id: string, options: WatchOptions): AsyncGenerator<RunEvent | ToolEvent>;
  watch(id: string, options?: WatchOptions): AsyncGenerator<RunEvent | ToolEvent> {
    return liveEvents(this.store, id, only(options, `Cannot watch "${id}"`, 'cursor', 'tools', 'signal'));
  }

  /** Asks a run or a job to end. One that has ended already is left as it is. */
  async cancel(id: string, options?: DecisionOptions): Promise<void> {
    return cancelRun(this.store, id, only(options, `Cannot cancel "${id}"`, 'by'));
  }

  /**
   * Ends a conversation's reply, and leaves the conversation open. What was said stays, and no further call starts.
   * False if no reply was under way.
   */
  async stop(id: string, options?: DecisionOptions): Promise<boolean> {
    return stopReply(this.store, id, only(options, `Cannot stop "${id}"`, 'by'));
  }

  /**
   * Erases a run, a conversation or a job for good, with its resumes, subagents, items and files, and resolves once
   * Temporal holds none of it. It needs no worker, and is safe to repeat.
   */
  delete(id: string): Promise<Deleted> {
    return deleteRun(this.store, id);
  }

  /** Adds a message at the run's next turn. */
  async steer(id: string, text: string, options?: DecisionOptions): Promise<void> {
    return steerRun(this.store, id, text, only(options, `Cannot steer "${id}"`, 'by'));
  }

  /**
   * Lets a waiting call run, with `input` in place of all of the model's arguments if that is given. `call` may be
   * left out while only one is waiting. If another decision came first, it throws with the code `already-decided`.
   */
  async approve(
    id: string,
    call?: string,
    options?: DecisionOptions & { input?: unknown },
  ): Promise<DecidedCall> {
    return decide(this.store, id, 'approve', { ...only(options, 'Cannot approve', 'input', 'by'), call });
  }

  async deny(id: string, call?: string, reason?: string, options?: DecisionOptions): Promise<DecidedCall> {
    return decide(this.store, id, 'deny', { ...only(options, 'Cannot deny', 'by'), call, reason });
  }

  /** Gives a call of an external tool its result: text, or anything that JSON can hold. */
  async answer(
    id: string,
    call: string | undefined,
    result: unknown,
    options?: DecisionOptions & { isError?: boolean },
  ): Promise<DecidedCall> {
    return decide(this.store, id, 'answer', {
      ...only(options, 'Cannot answer', 'isError', 'by'),
      call,
      result,
    });
  }

  /** Goes on with a run or a job that has ended, under the same id and with its spend carried. */
  async resume(id: string, options: ResumeOptions & JobChanges = {}): Promise<void> {
    const names = ['limits', 'message', 'taskQueue', 'pool', 'outage', 'by'];
    const job = await findJob(this.store, id);
    checkOptions(
      options,
      job ? [...names, 'itemUsd', 'concurrency'] : [...names, 'model'],
      `Cannot resume "${id}"`,
    );
    return job ? resumeJob(this.store, job, options) : resumeRun(this.store, id, options);
  }

  /** Makes a shared budget, or changes its limit. What it has spent stays spent. */
  setPool(name: string, options: PoolOptions): Promise<void> {
    return setPool(this.store, name, options);
  }

  showPool(name: string): Promise<PoolReport> {
    return showPool(this.store, name);
  }
}
