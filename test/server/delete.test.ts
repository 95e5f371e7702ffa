/* global requireOutsideJest -- from ../support/environment.js */
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { AgentClient } from '../../src';
import { putChunk } from '../../src/client/temporal/chunks';
import { chatHandler } from '../../src/http';
import { API } from '../support/browser-chat';
import { loopfuse } from '../support/cli';
import { call, rawHistory, ROOT, serving, temporal, tool, until } from '../support/harness';
import { helper } from '../support/twins';

const namespace = `delete-${randomUUID()}`;

/** Every workflow that holds the text in its history, its memo or its search attributes. */
async function holding({ workflow }, text) {
  const found = [];
  for await (const { workflowId, runId, memo, raw } of workflow.list()) {
    const history = await rawHistory(workflowId, namespace, runId);
    const attributes = Object.values(raw.searchAttributes?.indexedFields ?? {}).map(({ data }) => data);
    if ([history, JSON.stringify(memo), Buffer.concat(attributes)].join().includes(text))
      found.push(workflowId);
  }
  return found;
}

test('a text that was planted in a conversation and a job is nowhere after they are deleted', async () => {
  await temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: msToTs('1d'),
  });
  const own = new Client({ connection: temporal.connection, namespace });
  const client = new AgentClient(own);
  const [planted, id, pool] = [randomUUID(), 'chat', 'team'];
  const script = ({ request, turn }) => {
    if (JSON.stringify(request.messages).includes('Stall')) return { text: planted, fault: 'stall' };
    if (turn > 1) return `Noted: ${planted}`;
    return request.system === 'Help.' ? call('read') : call('helper', { task: planted });
  };
  // A result this long is kept in a file.
  const subagents = [helper({ tools: { read: tool(() => `${planted}\n`.repeat(5000)) } })];
  const alike = [`${id}2`, `${id}/own`, id.toUpperCase()];
  // A new namespace takes a moment to be known.
  await until(() =>
    client.setPool(pool, { usd: 10 }).then(
      () => true,
      () => false,
    ),
  );

  await serving({ script, subagents, worker: { namespace } }, async ({ agent, model }) => {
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
    await putChunk(own, `loopfuse-file#${id}`, alike[1], Buffer.from('Keep.'));
    expect(await holding(own, planted)).toEqual(
      expect.arrayContaining([
        id,
        `${id}~1`,
        `${id}/helper-1.1`,
        `${id}-job/1`,
        expect.stringMatching(/file#/),
      ]),
    );

    const handler = chatHandler({ client, agent, authorize: (_, id) => ({ id }) });
    const [response, command] = await Promise.all([
      handler(new Request(`${API}/${id}`, { method: 'DELETE' })),
      loopfuse(['delete', `${id}-job`], { env: { TEMPORAL_NAMESPACE: namespace } }),
    ]);
    expect([response.status, command.stdout]).toEqual([204, `Deleted "${id}-job", and 1 run under it.\n`]);
    expect(await holding(own, planted)).toEqual([]);
    await mapping;
    await until(async () => (await client.showPool(pool)).lentUsd === 0);
    expect((await client.showPool(pool)).spentUsd).toBeCloseTo(spent, 9);
  });
  for (const other of alike) expect(await client.show(other)).toMatchObject({ id: other, agent: 'unserved' });
  expect(await rawHistory(`loopfuse-file#${id}`, namespace)).toContain('Keep.');
});

test('a handler that is given no client connects at its first request, and again if that fails', async () => {
  const built = (path) => requireOutsideJest(`${ROOT}/dist/src/${path}`);
  const connect = jest.spyOn(built('client/agent-client').AgentClient, 'connect');
  connect.mockRejectedValueOnce(new Error('Down.')).mockResolvedValue(new AgentClient(temporal));
  const handler = built('http').chatHandler({ agent: 'a', authorize: (_, id) => ({ id }), onError() {} });
  const get = async () => (await handler(new Request(`${API}/${randomUUID()}`))).status;
  expect(connect).not.toHaveBeenCalled();
  expect([await get(), ...(await Promise.all([get(), get()]))]).toEqual([500, 200, 200]);
  expect(connect).toHaveBeenCalledTimes(2);
  connect.mockRestore();
});
