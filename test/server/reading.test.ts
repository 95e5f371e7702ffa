import { randomUUID } from 'node:crypto';
import { msToTs } from '@temporalio/common';
import { AgentClient } from '../../src';
import { connectClient } from '../../src/client/temporal/connection';
import { searchable } from '../../src/server/search-attributes';
import { address, call, client, serving, temporal, tool, until } from '../support/harness';

test('a follower ends with only the text of the attempt that succeeded, and history gains no event for a chunk', () =>
  serving(
    {
      script: [
        { text: 'first '.repeat(2000), chunkMs: 0, fault: 'stall' },
        { text: 'other '.repeat(20_000), chunkMs: 0, outputTokens: 100 },
      ],
    },
    async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      const texts = [];
      for await (const { text } of client.watch(id)) {
        // The first attempt breaks only when the follower has seen it.
        if (text && texts.push(text) === 1) model.server.closeAllConnections();
      }
      expect(texts[0]).toMatchObject({ turn: 1, done: false, text: expect.stringContaining('first first') });
      expect(texts.filter(({ text }) => text.includes('first') && text.includes('other'))).toEqual([]);
      expect(texts.at(-1)).toMatchObject({ turn: 1, done: true, text: 'other '.repeat(20_000) });
      expect((await temporal.workflow.getHandle(id).describe()).historyLength).toBeLessThan(70);
    },
  ));

const SCRIPTS = {
  answers: () => 'Done.',
  loops: () => call('work'),
  fails: () => ({ error: { status: 401 } }),
  // A 429 would hold back the other runs too.
  retries: () => ({ error: { status: 529, headers: { 'retry-after': '600' } } }),
  warned: (turn) => call('work', {}, { delayMs: turn > 3 ? 100_000 : 0 }),
  works: () => ({ delayMs: 100_000 }),
};
const byTask = {
  script: ({ request, turn }) => SCRIPTS[request.messages[0].content](turn),
  tools: { work: tool() },
};

async function expectLists(client, name) {
  for (const task of Object.keys(SCRIPTS)) await client.submit(name, task, { id: `${name}-${task}` });
  await client.submit(name, 'works', { id: `${name}-unserved`, taskQueue: `nobody-${name}` });
  const listed = async (options) =>
    (await client.list({ agent: name, ...options }))
      .map(({ id, stuck }) => [id.split('-').at(-1), stuck].filter(Boolean).join(': '))
      .sort();
  const eventually = async (options, expected) => {
    await until(async () => String(await listed(options)) === String(expected), 30_000).catch(() => {});
    expect(await listed(options)).toEqual(expected);
  };
  await client.wait(`${name}-loops`);
  await eventually({ stuck: true }, [
    'retries: retrying: transient 1/2',
    'unserved: no worker',
    'warned: warned: work repeated 3 times',
  ]);
  await eventually({ status: 'stopped' }, ['loops']);
  await eventually({ reason: 'auth' }, ['fails']);
  await eventually({ status: 'answered' }, ['answers']);
  await eventually({ status: 'waiting' }, ['unserved: no worker']);
  expect(await listed({ limit: 2 })).toHaveLength(2);
  expect(await client.list({ agent: "x' OR 1=1" })).toEqual([]);
}

test('list filters by status, agent and reason, finds stuck runs, and the search attributes do too', () =>
  serving(byTask, async ({ agent: { name } }) => {
    await expectLists(client, name);
    const query = `LoopfuseAgent = '${name}' AND LoopfuseReason = 'loop' AND LoopfuseWarned = true AND LoopfuseSpendUsd > 0.001`;
    expect((await temporal.workflow.count(query)).count).toBe(1);
  }));

test('where the search attributes cannot be registered, runs and lists work without them', async () => {
  const namespace = `full-${randomUUID()}`;
  await temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: msToTs('1d'),
  });
  const other = await connectClient({ address, namespace });
  // The server has three columns for booleans, and these take them all.
  const searchAttributes = { A: 5, B: 5, C: 5 };
  await until(() =>
    other.connection.operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(() => false),
  );
  await serving({ ...byTask, worker: { namespace } }, ({ agent }) =>
    expectLists(new AgentClient(other), agent.name),
  );
  expect(await searchable(other)).toBe(false);
  await other.connection.close();
});

test('where only the status attribute has no room, runs set the others and do not stall', async () => {
  const namespace = `older-${randomUUID()}`;
  await temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: msToTs('1d'),
  });
  const other = await connectClient({ address, namespace });
  // Of ten columns for keywords, these leave two.
  const searchAttributes = Object.fromEntries([...'ABCDEFGH'].map((name) => [name, 2]));
  await until(() =>
    other.connection.operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(() => false),
  );
  await serving({ script: ['Done.'], worker: { namespace } }, async ({ agent }) => {
    const { id } = await new AgentClient(other).run(agent, 'Go.');
    const { LoopfuseAgent, LoopfuseStatus } = (await other.workflow.getHandle(id).describe())
      .searchAttributes;
    expect([LoopfuseAgent, LoopfuseStatus]).toEqual([[agent.name], undefined]);
  });
  await other.connection.close();
});
