// One worker meets two runs that have the same id, and must give neither what it keeps for the other.
import { betaBashTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { buildActivities } from '../../activities';
import { compileAgents } from '../../src/agent/compile-agent';
import { agentQueue } from '../../src/core/ids';
import { World } from '../../src/testing/in-process/world';
import { ScriptedModel } from '../../src/testing/model/scripted-model';
import { scratch } from '../support/basics';
import { png } from '../support/files';
import { anAgent, call, resultsIn, tool } from '../support/in-process';
import { standIn } from '../support/mcp-stand-in';

const NEXT = {
  'in another namespace or cluster': (_, addWorld) => addWorld(),
  'that retention has deleted': async (world) => {
    await world.terminate('same');
    world.executions.length = 0;
    world.chunks.clear();
    return world;
  },
};

describe.each(Object.keys(NEXT))('a run shares nothing with one of the same id %s', (kind) => {
  async function twice({ script, ...options }, work) {
    const agent = anAgent(options);
    const model = await ScriptedModel.start({ script });
    const activities = buildActivities(compileAgents([agent]), { client: model.client() });
    const worlds = [];
    function addWorld() {
      const world = worlds[worlds.push(new World()) - 1];
      // The model is on a real socket, so the clock stands still for it.
      const callModel = (input, host) =>
        activities.implementations
          .callModel(input, { ...host, clock: world.clock.withRealDeadlines })
          .finally(world.clock.hold());
      const implementations = { ...activities.implementations, callModel };
      world.addWorker({ ...activities, implementations }, [agentQueue(agent.name)]);
      return world;
    }
    try {
      const first = addWorld();
      await work({ agent, model, first, next: () => NEXT[kind](first, addWorld) });
    } finally {
      await Promise.all([model, ...worlds].map((each) => each.close()));
    }
  }

  /** Each run makes the call, and stays open. Gives the results. */
  async function results(reply, options) {
    const script = ({ turn, request }) => (turn === 1 ? reply : resultsIn({ body: request })[0]);
    const texts = [];
    await twice({ script, ...options }, async ({ agent, first, next }) => {
      texts.push((await first.client.send(agent, 'same', 'Go.')).text);
      texts.push((await (await next()).client.send(agent, 'same', 'Go.')).text);
    });
    return texts;
  }

  test('no MCP session', async () => {
    const server = await standIn();
    await results(call('s__act'), { mcpServers: { s: { url: server.url } } }).finally(server.close);
    expect(server.seen.filter((method) => method === 'initialize')).toHaveLength(2);
  });

  test('no shell', async () => {
    const tools = { bash: betaBashTool({ workdir: scratch(), env: {} }) };
    expect(await results(call('bash', { command: 'echo $((++N))' }), { tools })).toEqual(['ok\n1', 'ok\n1']);
  });

  test('no tool from forRun', async () => {
    const forRun = () => ({ tools: { count: tool((_input, _context, calls) => String(calls)) } });
    expect(await results(call('count'), { forRun })).toEqual(['ok\n1', 'ok\n1']);
  });

  test('no attachment', () =>
    twice({ script: ['Seen.'] }, async ({ agent, model, first, next }) => {
      const source = { type: 'base64', media_type: 'image/png', data: Buffer.from(png()).toString('base64') };
      await first.client.send(agent, 'same', [{ type: 'image', source }]);
      const { task } = first.latest('same').launch.input;
      expect(JSON.stringify(task)).not.toContain(source.data);
      const { store, client } = await next();
      await store.start('same', agentQueue(agent.name), { agent: agent.name, task }, '');
      expect((await client.wait('same')).message).toMatch(/no longer in Temporal/);
      expect(model.requests).toHaveLength(1);
    }));
});
