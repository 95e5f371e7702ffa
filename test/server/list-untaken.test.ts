import { client, serving, temporal, until } from '../support/harness';

test('a conversation whose message no worker has taken is listed under its status', async () => {
  const listed = async (agent, status) => (await client.list({ agent, status })).map(({ id }) => id);
  const name = await serving({ script: () => 'Done.' }, async ({ agent }) => {
    for (const id of ['idle', 'asked']) await client.send(agent, `${id}-${agent.name}`, 'one');
    await until(async () => (await listed(agent.name, 'answered')).length === 2);
    return agent.name;
  });
  const [idle, asked] = [`idle-${name}`, `asked-${name}`];
  await temporal.workflow.getHandle(asked).signal('send', { messageId: 'm', content: 'two' });
  // It is running until Temporal can tell that its worker has gone, and waiting after that.
  const open = [...(await listed(name, 'running')), ...(await listed(name, 'waiting'))];
  expect([new Set(open), await listed(name, 'answered')]).toEqual([new Set([asked]), [idle]]);
  for (const id of [idle, asked]) await temporal.workflow.getHandle(id).terminate();
});
