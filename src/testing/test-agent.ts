import { z } from 'zod';
import { buildActivities } from '../../activities';
import { currentRun } from '../../activities/host';
import { anthropicProvider } from '../../activities/providers/anthropic';
import { compileAgents, type Agents } from '../agent/compile-agent';
import type { Agent } from '../agent/define';
import { callback, parse } from '../agent/options';
import type { AsJson } from '../agent/output-types';
import { thawVars } from '../agent/vars';
import { caseSchema, type Case } from '../cases/case';
import { brokenCalls, judge } from '../cases/judge';
import { playCase } from '../cases/play';
import type { Price } from '../core/budget/prices';
import { UsageError } from '../core/errors';
import { agentQueue } from '../core/ids';
import { isRecord } from '../core/json';
import type { Limits } from '../core/run/input';
import type { Ended, PendingApproval, Report } from '../core/run/report';
import { SIGNALS } from '../core/run/signals';
import type { Content } from '../core/transcript/content';
import type { Message } from '../core/transcript/messages';
import { readRun } from '../history/run/runs';
import { inProcessClient } from './in-process/model-client';
import { World } from './in-process/world';
import { play, type Script, type ScriptedReply } from './model/script';
import { ScriptedApi, type LoggedRequest } from './model/scripted-api';
import { recordedModel } from './recorded-model';
import { Rehearsal } from './rehearsal';
import { StandIns, type StandIn, type TestCall } from './stand-ins';

export interface TestOptions {
  task: Content;
  /** The model's replies, as for `ScriptedModel`. Subagents play from the same script. */
  script: Script;
  /**
   * Stand-ins by name, for tools, MCP tools and subagents. They get the parsed input. Other tools are the agent's own.
   * One for an external tool answers its calls, which otherwise expire.
   */
  tools?: Record<string, StandIn>;
  /** Decides each call that waits for a person: `true` approves, and `false` or a reason denies. Without it, they expire. */
  approve?: (call: PendingApproval) => boolean | string | Promise<boolean | string>;
  /** Each replaces the agent's own. */
  limits?: Limits;
  vars?: object;
}

/** For a case in the place of a task. Its calls and replies are played, unless `tools` or `script` give others. */
export interface CaseOptions extends Partial<Omit<TestOptions, 'task'>> {
  /** What `loopfuse export ID --case` prints, parsed. `testAgent` throws if the run does not meet its `expect`. */
  case: object;
  /** Answers `read` tools from the case too. */
  recorded?: boolean;
}

export interface TestResult<Output = unknown> {
  report: Ended<Output>;
  /** The calls that ran, those of subagents too, in the order that they began. */
  calls: TestCall[];
  /** Every request to the model, as in `ScriptedModel`. */
  requests: LoggedRequest[];
  /** The transcript. */
  messages: Message[];
}

const ID = 'test';

/**
 * Runs an agent in this process, with the real loop, guard, budget and tools, against a scripted model. It needs no
 * server, prints nothing and leaves nothing running. Time is virtual, and stands still while a tool is at work.
 */
export async function testAgent<Output = unknown>(
  agent: Agent<Output>,
  given: TestOptions | CaseOptions,
): Promise<TestResult<AsJson<Output>>> {
  const played = checkOptions(given);
  const { task, tools = {}, approve, limits, vars, recorded } = given as TestOptions & CaseOptions;
  const rehearsal = played && new Rehearsal(recorded ? 'none' : 'reads', approve !== undefined);
  const agents = compileAgents([agent]);
  const standIns = new StandIns(tools, agents);
  const world = new World();
  // A mistake in the test's own code fails the test, and does not become an error for the agent to work around.
  let fail!: (error: unknown) => void;
  const failure = new Promise<never>((_, reject) => (fail = reject));
  const failing = (error: unknown) => (fail(error), new Promise<never>(() => {}));

  const api: ScriptedApi = new ScriptedApi(
    { script: (cue) => play(script, cue).then(checked).catch(failing) },
    world.clock,
    (model) => priceIn(agents, model),
  );
  const activities = buildActivities(agents, {
    provider: anthropicProvider(inProcessClient(api, world.clock)),
    aroundTool: (call, context, proceed) =>
      standIns.around(call, context, rehearsal ? () => rehearsal.around(call, context, proceed) : proceed),
  });
  const script = given.script ?? recordedModel(ID, played!, activities.implementations);
  rehearsal?.takeOver(activities.implementations);
  rehearsal?.begin(ID, played!);
  const varsOf = new Map<string, unknown>();
  const { freezeAgent, recordMilestone } = activities.implementations;
  activities.implementations.freezeAgent = async (input, host) => {
    const frozen = await freezeAgent(input, host);
    if ('rules' in frozen)
      varsOf.set(currentRun(host), await thawVars(agents.get(input.agent)?.vars, frozen.vars));
    return Promise.resolve()
      .then(() => standIns.checkOffered(input.agent, frozen))
      .then(() => frozen, failing);
  };
  activities.implementations.recordMilestone = async (milestone, host) => {
    if (milestone.subagents) return recordMilestone(milestone, host);
    const asked = ('pendingApprovals' in milestone.standing && milestone.standing.pendingApprovals) || [];
    const run = currentRun(host);
    for (const call of ('pendingCalls' in milestone.standing && milestone.standing.pendingCalls) || []) {
      const callId = milestone.callIds![call.id]!;
      const answer = await standIns.answer(call, {
        runId: run,
        callId,
        vars: varsOf.get(run),
        signal: host.cancelled,
      });
      if (answer) await world.store.signal(run, SIGNALS.answer, { call: call.id, ...answer });
    }
    if (approve) for (const call of asked) await decideOn(world, run, call, approve).catch(failing);
    return recordMilestone(milestone, host);
  };
  world.addWorker(activities, [agentQueue(agent.name)]);

  try {
    const report = await Promise.race([
      played
        ? playCase(world.store, agent.name, played, { id: ID, limits, vars })
        : world.client.run(agent.name, task, { id: ID, limits, vars }),
      failure,
    ]);
    if (played) await assertMet(world, played, report, given.script === undefined);
    const began = (await readRun(world.store, ID, { text: false })).state !== undefined;
    const messages = began ? (await world.client.export(ID)).messages : [];
    return {
      report: report as Ended<AsJson<Output>>,
      calls: standIns.calls,
      requests: api.requests,
      messages,
    };
  } finally {
    await world.close();
  }
}

const testOptions = z.strictObject({
  task: z.union([z.string(), z.array(z.unknown())], 'must be the text of a task, or a list of blocks'),
  script: z.union(
    [z.array(z.unknown()).min(1), callback()],
    'must be a list of replies, or a function that gives one',
  ),
  tools: z.record(z.string(), callback()).optional(),
  approve: callback().optional(),
  limits: z.unknown().optional(),
  vars: z.unknown().optional(),
});

const caseOptions = testOptions
  .omit({ task: true })
  .partial({ script: true })
  .extend({ case: caseSchema, recorded: z.boolean().optional() });

/** Gives the case, if there is one. */
function checkOptions(given: TestOptions | CaseOptions): Case | undefined {
  const subject = 'Cannot test the agent';
  if (!isRecord(given) || !('case' in given)) return void parse(testOptions, given, subject);
  const { case: played, script } = parse(caseOptions, given, subject);
  if (script ?? played.replies) return played;
  throw new UsageError(`${subject}: the case has no "replies". Export it again, or give a script.`);
}

async function assertMet({ store }: World, played: Case, report: Report, repliesAreRecorded: boolean) {
  const { problems, asked } = await judge(store, played, report);
  if (repliesAreRecorded) problems.push(...brokenCalls(played, asked));
  const name = played.name === undefined ? '' : ` "${played.name}"`;
  if (problems.length > 0) throw new Error([`The case${name} failed:`, ...problems].join('\n- '));
}

const any = z.unknown().optional();

const scriptedReply = z.strictObject({
  text: any,
  thinking: any,
  calls: z.array(z.strictObject({ name: z.string(), input: any })).optional(),
  content: any,
  stopReason: any,
  stopDetails: any,
  container: any,
  outputTokens: any,
  usage: any,
  model: any,
  error: any,
  fault: any,
  delayMs: any,
  chunkMs: any,
  expired: any,
} satisfies Record<keyof ScriptedReply, z.ZodType>);

/** A misspelt field would play as an empty reply, and a test that expects no call would pass. */
function checked(reply: ScriptedReply): ScriptedReply {
  parse(scriptedReply, reply, 'Cannot play the script');
  return reply;
}

async function decideOn(
  { store }: World,
  run: string,
  call: PendingApproval,
  approve: NonNullable<TestOptions['approve']>,
) {
  const verdict = await approve(call);
  // Not through the client, which would wait for a run that is itself waiting for this activity.
  if (verdict === true) await store.signal(run, SIGNALS.approve, { call: call.id });
  else await store.signal(run, SIGNALS.deny, { call: call.id, reason: verdict || undefined });
}

/** The model bills what the agent expects, so an agent with prices of its own needs no more set-up. */
function priceIn(agents: Agents, model: string): Price | undefined {
  const routes = [...agents.values()].flatMap(({ rules }) => [
    rules.route,
    rules.fallback,
    ...(rules.escalate ?? []).map(({ route }) => route),
  ]);
  return routes.find((route) => route?.model === model)?.price;
}
