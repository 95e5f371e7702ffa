// The real loop, activities, client and SDK in this process, on virtual time, with no server.
import { setTimeout as reallySleep } from 'node:timers/promises';
import { buildActivities } from '../../activities';
import { compileAgents } from '../../src/agent/compile-agent';
import { sleep } from '../../src/clock';
import { agentQueue } from '../../src/core/ids';
import { inProcessClient, inProcessFetch } from '../../src/testing/in-process/model-client';
import { World } from '../../src/testing/in-process/world';
import { ScriptedApi } from '../../src/testing/model/scripted-api';
import { anAgent, expectValid } from './agents';

export * from './agents';
export { asksForSummary, call, endless, never, resultsIn, TEST_PRICES } from './basics';

/**
 * Serves an agent while `work` runs. Time jumps ahead whenever nothing is at work, so `work` must wait with the
 * `sleep` and `until` that it is given. A tool that is at work holds the clock, and its timeout runs in real time.
 * A script that is a function also gets `{ client, world }`, to act on the run in the middle of a model call.
 * `on` is given `{ fetch }` for the scripted model, and returns more of the agent's options, such as its `model`.
 */
export async function serving({ script, mock, anthropic, seed, on, ...options }, work) {
  const agent = anAgent(options);
  const world = new World({ seed });
  const { clock, client } = world;
  const played = typeof script === 'function' ? (cue) => script(cue, { client, world }) : script;
  const model = new ScriptedApi({ script: played, prices: agent.prices, ...mock }, clock);
  Object.assign(agent, on?.({ fetch: inProcessFetch(model, clock) }));

  function addWorker(served = agent) {
    const client = anthropic ?? inProcessClient(model, clock);
    const activities = buildActivities(compileAgents([served], anthropic), { client });
    const { callModel } = activities.implementations;
    // A client of the test's own uses real sockets, so the clock stands still for it as for a tool.
    if (anthropic) {
      activities.implementations.callModel = (input, host) =>
        callModel(input, { ...host, clock: clock.withRealDeadlines }).finally(clock.hold());
    }
    return world.addWorker(activities, [agentQueue(served.name)]);
  }

  async function until(check) {
    for (const end = Date.now() + 60_000; Date.now() < end;) {
      const value = await check();
      if (value) return value;
      await Promise.race([sleep(clock, 100), reallySleep(5)]);
    }
    throw new Error(`Gave up waiting for: ${check}`);
  }

  async function stepsOf(id) {
    const steps = [];
    for await (const step of client.steps(id)) steps.push(step);
    return steps;
  }

  try {
    const worker = addWorker();
    const tools = { until, stepsOf, addWorker, sleep: (ms) => sleep(clock, ms) };
    const outcome = await work({ agent, model, world, client, worker, ...tools });
    expectValid(model.requests);
    return outcome;
  } finally {
    await world.close();
  }
}

export function run({ task = 'Do it.', submit, ...options }) {
  return serving(options, async ({ agent, model, world, client, stepsOf }) => {
    const report = await client.run(agent, task, submit);
    const exported = await client.export(report.id).catch(() => undefined);
    return {
      report,
      model,
      agent,
      world,
      requests: model.requests,
      steps: await stepsOf(report.id),
      exported,
    };
  });
}
