import { z } from 'zod';
import { reportPage } from '../../cli/output/page';
import { compileAgents } from '../../src/agent/compile-agent';
import { turnsOf } from '../../src/audit/turns';
import { recordCase } from '../../src/cases/record';
import { testAgent } from '../../src/testing';
import { anAgent, asksForSummary, call, resultsIn, run, serving, tool } from '../support/in-process';
import { listedTools, referencesIn } from '../support/many-tools';
import { standIn } from '../support/mcp-stand-in';

const search = (query, reply = {}) => call('search_tools', { query }, reply);
const desk = (options = {}) => ({
  look: tool(({ n }) => `Page ${n}. ${'words '.repeat(1000)}`),
  refund_order: tool(() => 'Refunded.', {
    description: 'Pays money back.',
    input: z.object({ order: z.string() }),
    defer: true,
    ...options,
  }),
  trackParcel: tool(() => 'On its way.', { defer: true }),
});
const REFUND = call('refund_order', { order: 'A-1' });
const searching = (options) => ({ toolSearch: true, tools: desk(), ...options });
const warningsIn = (steps) => steps.flatMap(({ decision, message }) => (decision === 'warn' ? message : []));

async function withShop(tools, work) {
  const server = await standIn({ 'tools/list': () => ({ tools }) });
  return work({ shop: { url: server.url } }).finally(server.close);
}

describe('with hundreds of MCP tools', () => {
  const USE = call('shop__create_invoice', { id: '1' });
  const script = [search('create an invoice'), USE, 'Done.'];

  test('a run of three turns costs at most a tenth, and fits a budget that all the schemas would not', () =>
    withShop(listedTools(500), async (mcpServers) => {
      const all = await run({
        mcpServers,
        limits: { usd: 10 },
        script: [USE, call('shop__get_order', { id: '1' }), 'Done.'],
      });
      const few = await run({ mcpServers, toolSearch: true, limits: { usd: 0.2 }, script });
      for (const { report } of [all, few])
        expect(report).toMatchObject({ status: 'answered', turns: 3, toolCalls: 2 });
      expect(few.model.billedUsd).toBeLessThan(all.model.billedUsd / 10);
      expect(few.requests[0].body.tools.filter((tool) => !tool.defer_loading)).toMatchObject([
        { name: 'search_tools', description: expect.stringContaining('500 tools of shop') },
      ]);
      expect(few.requests.map(({ body }) => body.max_tokens)).toEqual([8000, 8000, 8000]);
      expect([...warningsIn(all.steps), ...warningsIn(few.steps)]).toEqual([]);
    }));

  test.each([
    [0.5, 0],
    [0.8, 1],
  ])('a run that they stop at $%s is told of the option', (usd, turns) =>
    withShop(listedTools(500), async (mcpServers) => {
      const { report, steps } = await run({ mcpServers, limits: { usd }, script });
      expect(report).toMatchObject({
        reason: 'budget',
        turns,
        diagnosis: { fix: expect.stringContaining('toolSearch: true') },
      });
      expect(warningsIn(steps)).toEqual([expect.stringContaining('--tool-search')]);
    }),
  );

  test('an error names a few of them', () =>
    withShop(listedTools(500, 1), async (mcpServers) => {
      const script = [call('nothing'), 'Done.'];
      const [all, few] = [
        await run({ mcpServers, script }),
        await run({ mcpServers, script, toolSearch: true }),
      ];
      expect(resultsIn(all.requests[1])[0]).toMatch('and 460 more.');
      expect(resultsIn(few.requests[1])[0]).toMatch(
        /are: search_tools\..*Find other tools with search_tools/s,
      );
      const { report } = await run({
        script,
        mcpServers: { shop: { ...mcpServers.shop, approval: ['delete_bakup'] } },
      });
      expect(report.message).toMatch(/It has: delete_backup, .* and 480 more\./);
    }));

  test.each([
    [listedTools(2001, 1), true, 'it has 2001 deferred tools, and the limit is 2000'],
    [listedTools(100, 300), true, 'over the limit of 4 MB'],
    [listedTools(100, 100), false, 'toolSearch: true'],
  ])('too many are refused before any call (%#)', (tools, toolSearch, why) =>
    withShop(tools, async (mcpServers) => {
      const { report, requests } = await run({ mcpServers, toolSearch, script });
      expect([report.status, report.message, requests]).toEqual(['failed', expect.stringContaining(why), []]);
    }),
  );

  test("a name that holds one of the server's secrets is still found", () =>
    withShop(listedTools(40), async ({ shop }) => {
      const mcpServers = { shop: { ...shop, headers: { authorization: 'subscription' } } };
      const { requests } = await run({
        mcpServers,
        toolSearch: true,
        script: [search('get_subscription'), 'Done.'],
      });
      expect(referencesIn(requests[1].body)).toEqual([['shop__get_subscription']]);
    }));
});

test('a found tool keeps its validation, approval, effect and hooks', async () => {
  const seen = [];
  const hooks = {
    beforeTool: ({ name }) => void seen.push(name),
    afterTool: ({ result }) => result.replace('Refunded', 'Paid back'),
  };
  const agent = anAgent(searching({ tools: desk({ effect: 'once', approval: true }), hooks }));
  const approve = jest.fn(() => true);
  const script = [search('refunds'), call('refund_order', { order: 1 }), REFUND, REFUND, 'Done.'];
  const { calls, messages } = await testAgent(agent, { task: 'Refund.', script, approve });
  expect(calls.map(({ name }) => name)).toEqual(['search_tools', 'refund_order']);
  expect(approve).toHaveBeenCalledTimes(1);
  expect(seen.slice(0, 2)).toEqual(['search_tools', 'refund_order']);
  expect(JSON.stringify(messages)).toMatch(/tool_reference.*Invalid arguments.*Paid back.*only once/);
});

test('afterTool can hide a tool from a search', async () => {
  const hooks = { afterTool: ({ result }) => result.replace('refund_order', '') };
  const { requests } = await run(searching({ hooks, script: [search('refund_order trackParcel'), 'Done.'] }));
  expect(referencesIn(requests[1].body)).toEqual([['trackParcel']]);
});

test('no match, a blank query and a guess at a schema each say what to do, and a good guess runs', async () => {
  const script = [search('xylophone'), search(' '), call('refund_order'), REFUND, 'Done.'];
  const { requests } = await run(searching({ script }));
  expect(requests.slice(1).flatMap(resultsIn)).toEqual([
    expect.stringMatching(/^no_results\nNo tool matches. Try other words/),
    expect.stringContaining('give a few words'),
    expect.stringContaining('give its name to search_tools'),
    'ok\nRefunded.',
  ]);
});

test('different searches are no loop, and the same one is', async () => {
  const queries =
    'refund,refunds,money,pay back,parcel,track,order,tracking,parcels,pays,orders,refunding'.split(',');
  const varied = await run(searching({ script: [...queries.map((query) => search(query)), 'Done.'] }));
  expect([varied.report.status, warningsIn(varied.steps)]).toEqual(['answered', []]);
  const { report, requests } = await run(searching({ script: [search('refund')] }));
  expect(report).toMatchObject({ reason: 'loop', turns: 4 });
  expect(requests[3].body.messages.at(-1).content[0].content).toMatch('search_tools repeated 3 times');
});

test('the reservation covers each reference, however often a tool is found', async () => {
  const tools = desk({ description: `Refund. ${'x'.repeat(60_000)}` });
  const calls = ['refund', 'refunds', 'order', 'orders'].flatMap((query) => search(query).calls);
  const costly = (usd) => run(searching({ tools, limits: { usd }, script: [{ calls }, 'Done.'] }));
  const [short, enough] = [await costly(0.2), await costly(0.3)];
  expect(enough.report.status).toBe('answered');
  expect(enough.model.billedUsd).toBeGreaterThan(0.2);
  expect([short.report.reason, short.requests.length]).toEqual(['budget', 1]);
});

test('a found tool outlasts compactions, rollovers, a crash and a resume', () => {
  let turn = 0;
  const script = ({ request }) => {
    if (asksForSummary(request)) return 'So far, so good.';
    turn += 1;
    const reply =
      turn === 1
        ? search('refund')
        : turn < 12
          ? call('look', { n: turn })
          : [search('parcel'), REFUND][turn - 12];
    return reply ? { ...reply, thinking: 'Hm.' } : 'Done.';
  };
  const context = { compactAtTokens: 5000, rolloverEvents: 30 };
  return serving(
    searching({ script, context, limits: { turns: 11 } }),
    async ({ client, agent, model, world, worker, addWorker }) => {
      expect(await client.run(agent, 'Go.', { id: 'run' })).toMatchObject({ reason: 'turns' });
      worker.crash();
      addWorker();
      await client.resume('run', { limits: { turns: 20 } });
      expect(await client.wait('run')).toMatchObject({ status: 'answered' });

      const bodies = model.requests.map(({ body }) => body);
      expect(world.executions.length).toBeGreaterThan(2);
      expect(bodies.filter(asksForSummary).length).toBeGreaterThan(1);
      for (const body of bodies.slice(1)) expect(referencesIn(body).flat()).toContain('refund_order');
      expect(referencesIn(bodies.at(-1)).flat()).toContain('trackParcel');
      expect(new Set(bodies.map(({ tools }) => JSON.stringify(tools))).size).toBe(1);
      expect(agent.tools.refund_order.runs).toHaveLength(1);
    },
  );
});

describe.each([2, 3])('a fork at turn %d', (turn) => {
  const { look, trackParcel } = desk();
  test.each([
    ['the same agent', {}, [['refund_order', 'trackParcel']]],
    ['a tool fewer', { tools: { look, trackParcel } }, [['trackParcel']]],
    ['no tool search', { toolSearch: false }, []],
  ])('with %s sends only references that the API knows', (_, changes, references) => {
    const script = [
      search('refund_order trackParcel', { thinking: 'Hm.' }),
      { ...REFUND, thinking: 'So.' },
      'Done.',
    ];
    return serving(searching({ script }), async ({ client, agent, model, worker, addWorker }) => {
      await client.run(agent, 'Go.', { id: 'run' });
      worker.crash();
      addWorker({ ...agent, ...changes });
      expect(await client.wait(await client.fork('run', { turn }))).toMatchObject({ status: 'answered' });
      expect(referencesIn(model.requests.at(-1).body)).toEqual(references);
    });
  });
});

test('a steer follows the references, and every reader shows what was found', () => {
  const script = async ({ turn }, { client }) => {
    if (turn === 1) await client.steer('run', 'Be quick.');
    return [search('refund'), REFUND][turn - 1] ?? 'Done.';
  };
  return serving(searching({ script }), async ({ client, agent, model, world }) => {
    await client.run(agent, 'Go.', { id: 'run' });
    const { body } = model.requests[1];
    expect([referencesIn(body), body.messages.at(-1).content]).toEqual([[['refund_order']], 'Be quick.']);
    expect((await client.export('run', { turn: 2 })).messages).toEqual(body.messages);
    const exported = await client.export('run');
    expect(exported.messages.slice(0, 4)).toEqual(body.messages);
    expect(turnsOf(exported)[0].calls[0].result).toEqual({ status: 'ok', text: 'refund_order' });
    expect(await reportPage(world.store, 'run')).toMatch(/can search for.*refund_order, trackParcel/s);
    const events = [];
    for await (const event of client.watch('run', { tools: true })) events.push(event);
    expect(JSON.stringify(events)).toContain('"status":"ok","text":"refund_order"');
    const { recorded } = await recordCase(world.store, 'run');
    expect(recorded.calls[0]).toMatchObject({ name: 'search_tools', result: 'refund_order' });
  });
});

test('runs share their prefix, whatever deferred tools forRun gives each', () => {
  const forRun = ({ runId }) => ({ tools: { [`only_${runId}`]: tool(undefined, { defer: true }) } });
  const options = searching({
    instructions: 'Be careful. '.repeat(1000),
    forRun,
    script: [search('only_a'), 'Done.'],
  });
  return serving(options, async ({ client, agent, model }) => {
    await client.run(agent, 'Go.', { id: 'a' });
    const { spend } = await client.run(agent, 'Go on.', { id: 'b' });
    expect(spend.cacheReadTokens).toBeGreaterThan(3000);
    expect(model.requests[2].body.system[1].text).toBe('search_tools also finds: only_b.');
    expect(referencesIn(model.requests[1].body)).toEqual([['only_a']]);
  });
});

test('many tools of your own are described by the first words of their names', async () => {
  const names = Array.from({ length: 60 }, (_, n) => (n % 2 ? `billing_get_${n}` : `mailSend${n}`));
  const tools = Object.fromEntries(names.map((name) => [name, tool(undefined, { defer: true })]));
  const { requests } = await run({ toolSearch: true, tools, script: ['Done.'] });
  const { description } = requests[0].body.tools.find(({ name }) => name === 'search_tools');
  expect(description).toMatch(/It finds: billing\*, mail\*\.$/);
});

test('with nothing to defer there is no search, and without toolSearch nothing is deferred', async () => {
  const sent = ({ requests }) =>
    requests[0].body.tools.map(({ name, defer_loading }) => defer_loading ?? name);
  expect(sent(await run({ toolSearch: true, tools: { look: tool() }, script: ['Done.'] }))).toEqual(['look']);
  const off = await run({ tools: desk(), script: ['Done.'] });
  expect(sent(off)).toEqual(['look', 'refund_order', 'trackParcel']);
  expect(warningsIn(off.steps)).toEqual([expect.stringContaining('no effect without toolSearch')]);
});

test("a tool of the user's may be named search_tools only without toolSearch", async () => {
  const tools = { search_tools: tool(() => 'Hammers.') };
  const script = [search('hammer'), 'Done.'];
  expect(resultsIn((await run({ tools, script })).requests[1])).toEqual(['ok\nHammers.']);
  expect(() => compileAgents([anAgent(searching({ tools }))])).toThrow('Rename yours');
  expect((await run(searching({ forRun: () => ({ tools }), script }))).report.message).toMatch(
    'Rename yours',
  );
});
