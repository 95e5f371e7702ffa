import { randomUUID } from 'node:crypto';
import { msToTs } from '@temporalio/common';
import { AgentClient } from '../../src';
import { temporalStore } from '../../src/client/temporal/store';
import { connectClient } from '../../src/client/temporal/connection';
import { address, client, serving, temporal, until } from '../support/harness';

const ids = async (from, filters) => (await from.list(filters)).map(({ id }) => id);

test('labels stay text in the index, which lists chats by date in one call and finds one with no worker', async () => {
  const desk = randomUUID();
  const customers = [`x' OR "a"='a\\ 100% ♡ 語*`, 'Acme', 'acme', 'acme inc'];
  const chats = customers.map((_, at) => `${desk}-${at}`);
  const agent = await serving({ script: () => 'Done.' }, async ({ agent }) => {
    for (const [at, customer] of customers.entries())
      await client.send(agent, chats[at], `Question ${at}`, { labels: { desk, customer } });
    await client.send(agent, chats[1], 'More');
    const idle = `LoopfuseLabels = 'desk=${desk}' AND LoopfuseStatus = 'answered' AND LoopfuseUpdatedAt > '2020-01-01T00:00:00Z'`;
    await until(async () => (await temporal.workflow.count(idle)).count === 4);
    await until(async () => (await ids(client, { labels: { desk }, limit: 1 }))[0] === chats[1]);
    return agent.name;
  });
  const calls = ['listWorkflowExecutions', 'countWorkflowExecutions'].map((name) =>
    jest.spyOn(temporal.workflowService, name),
  );
  const rows = await client.list({ labels: { desk }, since: '1h' });
  expect(rows.map(({ title }) => title)).toEqual([1, 3, 2, 0].map((at) => `Question ${at}`));
  expect(calls.map(({ mock }) => mock.calls.length)).toEqual([1, 0]);
  expect(await ids(client, { labels: { desk }, until: rows[2].updatedAt })).toEqual([chats[0]]);
  const later = temporalStore(temporal).search({ labels: { desk }, since: Date.now() + 60_000 });
  expect((await later.next()).done).toBe(true);
  for (const [at, customer] of customers.entries())
    expect(await ids(client, { labels: { desk, customer } })).toEqual([chats[at]]);
  const { searchAttributes } = await temporal.workflow.getHandle(chats[0]).describe();
  expect(JSON.stringify(searchAttributes)).not.toContain('Question');

  const looks = jest.spyOn(temporal.workflowService, 'describeWorkflowExecution');
  expect(await ids(client, { agent, stuck: true })).toEqual([]);
  expect(looks).not.toHaveBeenCalled();
  await temporal.workflow.getHandle(chats[2]).signal('send', { messageId: 'm', content: 'Hello?' });
  await until(async () => (await ids(client, { agent, stuck: true })).join() === chats[2]);
  for (const id of chats) await temporal.workflow.getHandle(id).terminate();
});

test('labels and dates work in a namespace that lacks their attributes, and after it gets them', async () => {
  const namespace = `upgraded-${randomUUID()}`;
  await temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: msToTs('1d'),
  });
  const other = await connectClient({ address, namespace });
  const { operatorService } = other.connection;
  // These take every column for lists and for times.
  const searchAttributes = { A: 7, B: 7, C: 7, D: 6, E: 6, F: 6 };
  await until(() => operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(() => false));
  const runs = new AgentClient(other);
  const filters = { labels: { customer: 'acme' }, since: '1h' };
  await serving({ script: () => 'Done.', worker: { namespace } }, async ({ agent }) => {
    await runs.send(agent, 'theirs', 'Hi', { labels: { customer: 'other' } });
    await runs.send(agent, 'ours', 'Hi', { labels: filters.labels });
  });
  await until(async () => (await ids(runs, filters)).join() === 'ours');
  const byLabel = () => other.workflow.count("LoopfuseLabels = 'customer=acme'");
  await expect(byLabel()).rejects.toThrow();

  await operatorService.removeSearchAttributes({ namespace, searchAttributes: ['A'] });
  await until(() =>
    operatorService
      .addSearchAttributes({ namespace, searchAttributes: { LoopfuseLabels: 7 } })
      .then(byLabel)
      .catch(() => false),
  );
  await until(async () => (await ids(runs, filters)).join() === 'ours');
  await other.connection.close();
});
