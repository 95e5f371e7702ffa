import { call, client, resultsIn, serving } from '../support/harness';
import { listedTools, referencesIn } from '../support/many-tools';
import { standIn } from '../support/mcp-stand-in';

test('2,000 tools with 3 MB of schemas fit in Temporal, and are found after a resume', async () => {
  const server = await standIn({ 'tools/list': () => ({ tools: listedTools(2000, 10) }) });
  const options = {
    toolSearch: true,
    mcpServers: { shop: { url: server.url } },
    limits: { usd: 0.25, turns: 1 },
    script: [
      call('search_tools', { query: 'get_order' }),
      call('search_tools', { query: 'create invoice' }),
      call('shop__get_order', { id: '1' }),
      'Done.',
    ],
  };
  await serving(options, async ({ agent, model }) => {
    const { id, reason } = await client.run(agent, 'Go.');
    expect(reason).toBe('turns');
    await client.resume(id, { limits: { turns: 5 } });
    expect(await client.wait(id)).toMatchObject({ status: 'answered', toolCalls: 3 });

    const last = model.requests.at(-1);
    expect(JSON.stringify(last.body.tools).length).toBeGreaterThan(3e6);
    expect(referencesIn(last.body).map(([first]) => first)).toEqual([
      'shop__get_order',
      'shop__create_invoice',
    ]);
    expect(resultsIn(last)).toEqual(['ok\ndone']);
    expect((await client.export(id)).tools).toHaveLength(2001);
  }).finally(server.close);
});
