/* global requireOutsideJest -- from ../support/environment.js */
import { randomUUID } from 'node:crypto';
import { putChunk } from '../../src/client/temporal/chunks';
import { API } from '../support/browser-chat';
import { loopfuse } from '../support/cli';
import { call, client, rawHistory, ROOT, serving, temporal, tool, until } from '../support/harness';
import { helper } from '../support/twins';

async function listed({ workflow }, query) {
  const all = [];
  for await (const execution of workflow.list({ query })) all.push(execution);
  return all;
}

/** The workflows begun since then that hold the text in their history, their memo or their search attributes. */
async function holding(text, since) {
  const found = [];
  for (const { workflowId, runId, memo, raw } of await listed(temporal, `StartTime >= '${since}'`)) {
    // Other tests may be deleting theirs.
    const history = await rawHistory(workflowId, 'default', runId).catch(() => '');
    const attributes = Object.values(raw.searchAttributes?.indexedFields ?? {}).map(({ data }) => data);
    if ([history, JSON.stringify(memo), Buffer.concat(attributes)].join().includes(text))
      found.push(workflowId);
  }
  return found;
}

test('a text that was planted in a conversation and a job is nowhere after they are deleted', async () => {
  const [planted, id, since] = [randomUUID(), `chat-${randomUUID()}`, new Date().toISOString()];
  const script = ({ request, turn }) => {
    if (JSON.stringify(request.messages).includes('Stall')) return { text: planted, fault: 'stall' };
    if (turn > 1) return `Noted: ${planted}`;
    return request.system === 'Help.' ? call('read') : call('helper', { task: planted });
  };
  // A result this long is kept in a file.
  const subagents = [helper({ tools: { read: tool(() => `${planted}\n`.repeat(5000)) } })];
  const alike = [`${id}2`, `${id}/own`, id.toUpperCase()];
  const pool = `pool-${randomUUID()}`;
  await client.setPool(pool, { usd: 10 });

  await serving({ script, subagents }, async ({ agent, model }) => {
    await client.send(agent, id, planted, { pool });
    await client.cancel(id);
    await until(async () => (await client.show(id)).status === 'cancelled');
    await client.send(agent, id, 'Again.');
    const before = model.requests.length;
    const mapping = client
      .map(agent, [{ id: 1, task: `Stall ${planted}` }], { id: `${id}-job`, limits: { usd: 1 }, pool })
      .catch((error) => error);
    await until(() => model.requests.length > before);
    const spent = (await client.show(id)).spend.usd + (await client.show(`${id}-job/1`)).spend.usd;
    for (const other of alike) await client.submit('unserved', 'Keep.', { id: other });
    await putChunk(temporal, `loopfuse-file#${id}`, alike[1], Buffer.from('Keep.'));
    expect(await holding(planted, since)).toEqual(
      expect.arrayContaining([
        id,
        `${id}~1`,
        `${id}/helper-1.1`,
        `${id}-job/1`,
        expect.stringMatching(/file#/),
      ]),
    );

    // The built handler, given no client, connects as the command does.
    const { chatHandler } = requireOutsideJest(`${ROOT}/dist/src/http`);
    const handler = chatHandler({ agent: agent.name, authorize: (_, id) => ({ id }) });
    const [response, command] = await Promise.all([
      handler(new Request(`${API}/${id}`, { method: 'DELETE' })),
      loopfuse(['delete', `${id}-job`]),
    ]);
    expect([response.status, command.stdout]).toEqual([204, `Deleted "${id}-job", and 1 run under it.\n`]);
    expect(await holding(planted, since)).toEqual([]);
    console.log(await mapping);
    await until(async () => (await client.showPool(pool)).lentUsd === 0);
    expect((await client.showPool(pool)).spentUsd).toBeCloseTo(spent, 9);
  });
  for (const other of alike) expect(await client.show(other)).toMatchObject({ id: other, agent: 'unserved' });
  expect(await rawHistory(`loopfuse-file#${id}`)).toContain('Keep.');
  await Promise.all(alike.map((other) => client.delete(other)));
});
