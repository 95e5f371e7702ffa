// A worker that keeps no workflow in memory replays the whole history at every step.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { temporalStore } from '../../src/client/temporal/store';
import { lineage } from '../../src/history/journal/executions';
import { anAgent, asksForSummary, call, client, serving, temporal, tool, until } from '../support/harness';
import { listen } from '../support/mcp-server';

const dropped = () => Promise.reject(Object.assign(new Error('Connection reset.'), { code: 'ECONNRESET' }));

/** Plays each feature in turn, then loops until it is stopped, and answers once it has been resumed. */
function scriptFor(id) {
  const steps = [
    {
      thinking: 'so',
      calls: [{ name: 'look', input: { n: 1 } }, { name: 'look', input: { n: 2 } }, { name: 'missing' }],
    },
    { error: { status: 529 } },
    call('send'),
    call('refund'),
    call('job'),
    call('job'),
    call('web__count'),
    call('helper', { task: 'Help.' }),
    call('dump'),
    { stopReason: 'refusal' },
    call('refund'),
  ];
  const answers = ['{"total": 0}', '{"total": 3}'];
  return async ({ request, call: n }) => {
    if (n === 1) await client.steer(id, 'Be brief.');
    if (request.system === 'Help.') return 'Helped.';
    if (asksForSummary(request)) return 'The summary.';
    if (request.tool_choice?.type === 'none') return 'Best effort.';
    if (JSON.stringify(request.messages).includes('Answer now.')) return answers.shift();
    return steps.shift() ?? call('look');
  };
}

test('a run that uses most features at once ends as it should, though it is replayed at every step', async () => {
  const [id, pool] = [randomUUID(), randomUUID()];
  const http = await listen();
  const tools = {
    look: tool((_, __, n) => (n === 1 ? dropped() : 'seen')),
    send: tool(dropped, { effect: 'write' }),
    refund: tool(undefined, { effect: 'once', approval: true }),
    job: tool(() => 'pending', { poll: { every: '500ms', for: '10m' } }),
    dump: tool(() => 'x'.repeat(30_000)),
  };
  const options = {
    script: scriptFor(id),
    tools,
    mcpServers: { web: { url: http.url } },
    subagents: [anAgent({ name: 'helper', instructions: 'Help.', prices: undefined })],
    prices: undefined,
    fallbackModel: 'claude-haiku-5-5',
    output: z.object({ total: z.number().min(1) }),
    wrapUp: true,
    context: { compactAtTokens: 5000, rolloverEvents: 60 },
    worker: { temporal: { maxCachedWorkflows: 0 } },
  };
  await serving(options, async ({ agent, model }) => {
    await client.setPool(pool, { usd: 5 });
    await client.submit(agent, 'Go.', { id, pool });
    await until(async () => (await client.show(id)).pendingApprovals);
    await client.approve(id);
    expect(await client.wait(id)).toMatchObject({
      reason: 'loop',
      text: 'Best effort.',
      fallbackModel: 'claude-haiku-5-5',
      diagnosis: { cause: 'no_clear_finish' },
    });
    const store = temporalStore(temporal);
    expect((await lineage(store, await store.describe(id))).length).toBeGreaterThan(2);

    await client.resume(id, { message: 'Answer now.' });
    expect(await client.wait(id)).toMatchObject({
      status: 'answered',
      output: { total: 3 },
      spend: { usd: model.billedUsd, unconfirmedUsd: 0 },
    });

    const told = JSON.stringify(model.requests.map(({ body }) => body.messages));
    const news = [
      'Be brief.',
      'There is no such tool',
      'may have had its effect',
      '"ok\\n1"',
      'Helped.',
      'The summary.',
      'only once',
      'does not fit',
    ];
    expect(news.filter((text) => !told.includes(text))).toEqual([]);
    expect(Object.values(tools).map(({ runs }) => runs.length)).toEqual([5, 1, 1, 2, 1]);
    await until(async () => (await client.showPool(pool)).lentUsd === 0);
    expect((await client.showPool(pool)).spentUsd).toBe(model.billedUsd);
  }).finally(http.close);
});
