import { agentQueue } from '../../src/core/ids';
import { endless, serving, tool } from '../support/in-process';

const spender = () => ({
  script: endless('work', { outputTokens: 2000 }),
  tools: { work: tool(({ n }) => `result ${n}`) },
  limits: { usd: 0.5, turns: 40 },
});

/** As the Temporal UI starts a run: no client checks the input. */
function startWith({ world, agent, client }, extra) {
  const input = { agent: agent.name, task: 'Go.', ...extra };
  world.launch({ workflowId: 'job', type: 'agentRun', taskQueue: agentQueue(agent.name), input });
  return client.wait('job');
}

const SLIPS = [
  [{ limit: { usd: 0.3 } }, 'did you mean "limits"'],
  [{ Limits: { usd: 0.3 } }, 'did you mean "limits"'],
  [{ limtis: { usd: 0.3 } }, 'did you mean "limits"'],
  [{ 'limits.usd': 0.3 }, 'limits: { usd'],
  [{ usd: 0.3 }, 'limits: { usd'],
  [{ usd: 0 }, 'limits: { usd'],
  [{ maxUsd: 0.3 }, 'limits: { usd'],
  [{ max_budget_usd: 0.3 }, 'limits: { usd'],
  [{ budget: '$0.30' }, 'limits: { usd'],
  [{ budget: { usd: 0.3 } }, 'no option "budget"'],
  [{ maxTurns: 3 }, 'limits: { turns'],
  [{ maxTotalTokens: 9000 }, 'limits: { tokens'],
  [{ timeout: '5m' }, 'limits: { time'],
  [{ timeoutSeconds: 30 }, 'limits: { time'],
  [{ options: { limits: { usd: 0.3 } } }, 'no option "options"'],
  [{ config: { turns: 3 } }, 'no option "config"'],
  [{ poolName: 'acme' }, 'did you mean "pool"'],
  [{ limits: { maxUsd: 0.3 } }, 'did you mean "usd"'],
  [{ limits: 0.3 }, 'limits'],
];

test.each(SLIPS)('%j is refused before any request, by the client and by the workflow', (slip, advice) =>
  serving(spender(), async (rig) => {
    await expect(rig.client.run(rig.agent, 'Go.', slip)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining(advice),
    });
    expect(rig.world.executions).toEqual([]);
    expect(await startWith(rig, slip)).toMatchObject({
      status: 'failed',
      reason: 'validation',
      message: expect.stringContaining(advice),
    });
    expect(rig.model.requests).toEqual([]);
  }),
);

test.each([
  { traceId: 'abc' },
  { tags: ['a'] },
  { time: '2026-01-01T10:00:00Z' },
  { order: { usd: 12 } },
  { query: { limit: 10 } },
  { state: 'CA' },
  { state: { ledger: {} } },
  { state: null, from: 'ada' },
  { parent: 'ticket-7' },
])('the input %j is refused, and its key is named', (extra) =>
  serving({ script: ['Done.'] }, async (rig) => {
    expect(await startWith(rig, extra)).toMatchObject({
      status: 'failed',
      reason: 'validation',
      message: expect.stringContaining(Object.keys(extra)[0]),
    });
    expect(rig.model.requests).toEqual([]);
  }),
);

test('an unknown option of a method is refused, with the options that there are', () =>
  serving({ script: ['Done.'] }, async ({ client, agent }) => {
    await expect(client.run(agent, 'Go.', { traceId: 'a' })).rejects.toThrow(
      /no option "traceId".*limits.*vars/,
    );
  }));

test('a corrected input may take the id that a slip was refused under', () =>
  serving({ script: ['Done.'] }, async (rig) => {
    expect((await startWith(rig, { limit: { usd: 0.3 } })).status).toBe('failed');
    expect(await startWith(rig, { limits: { usd: 0.3 } })).toMatchObject({
      status: 'answered',
      spend: { limitUsd: 0.3 },
    });
  }));

test('a misplaced limit is refused on the passed agent, and on a resume', () =>
  serving(spender(), async ({ client, agent, model }) => {
    for (const slip of [{ limit: { usd: 0.05 } }, { maxUsd: 0.05 }, { limits: { dollars: 0.05 } }])
      await expect(client.run({ ...agent, ...slip }, 'Go.')).rejects.toThrow(/limits/);
    expect(model.requests).toEqual([]);
    const { id } = await client.run(agent, 'Go.', { limits: { turns: 1 } });
    await expect(client.resume(id, { maxTurns: 2 })).rejects.toThrow('limits: { turns');
    expect(model.requests).toHaveLength(1);
  }));

test.each([
  ["the passed agent's is lower", { usd: 0.1 }, undefined, 0.1],
  ["the worker's is lower", { usd: 5 }, undefined, 0.5],
  ['the passed agent names another limit', { usd: undefined, turns: 30 }, undefined, 0.5],
  ['the option replaces both', { usd: 0.1 }, { usd: 0.7 }, 0.7],
  ['the option names another limit', { usd: 0.1 }, { turns: 30 }, 0.1],
])('the dollar limit when %s', (_, passed, limits, limitUsd) =>
  serving(spender(), async ({ client, agent, model }) => {
    const report = await client.run({ ...agent, limits: passed }, 'Go.', { limits });
    expect(report).toMatchObject({ reason: 'budget', spend: { limitUsd } });
    expect(model.billedUsd).toBeLessThanOrEqual(limitUsd);
  }),
);

test.each([
  [{ turns: 2 }, 'turns'],
  [{ tokens: 9000 }, 'tokens'],
])("the passed agent's %j applies too", (limits, reason) =>
  serving(spender(), async ({ client, agent }) => {
    expect((await client.run({ ...agent, limits }, 'Go.')).reason).toBe(reason);
  }),
);

test('a pool that is set to "total" no longer renews', () =>
  serving({ script: ['Done.'] }, async ({ client, agent, sleep }) => {
    await client.setPool('acme', { usd: 5, per: 'hour' });
    await client.setPool('acme', { usd: 5, per: 'total' });
    const { spend } = await client.run(agent, 'Go.', { pool: 'acme' });
    await sleep(2 * 3_600_000);
    expect(await client.showPool('acme')).toMatchObject({ spentUsd: spend.usd });
  }));

test('an error advises a method, and keeps the flag for the command line', () =>
  serving(spender(), async ({ client, agent }) => {
    const { id } = await client.run(agent, 'Go.', { limits: { turns: 1 } });
    for (const [mistake, method, command] of [
      [() => client.resume(id), 'limits.turns', '--max-turns'],
      [() => client.steer(id, 'Hello.'), 'client.resume(', 'loopfuse resume'],
      [() => client.show('nobody'), 'client.list()', 'loopfuse list'],
      [() => client.run(agent, 'Go.', { pool: 'none' }), 'client.setPool(', '--max-usd'],
    ]) {
      const { message, cliMessage } = await mistake().catch((error) => error);
      expect([message, cliMessage]).toEqual([method, command].map(expect.stringContaining));
      expect(message).not.toMatch(/ --|loopfuse \w/);
    }
  }));
