import { markOldResumes } from '../../src/history/journal/resumes';
import { chatting, said } from '../support/chatting';
import { serving } from '../support/in-process';

test('a new visitor makes no search', () =>
  chatting({ script: ['Hello.'] }, async ({ get, post, world }) => {
    const search = jest.spyOn(world.store, 'search');
    await get('/c1');
    await get('/c1/stream');
    expect(await (await post({ messages: [said('m1', 'Hi')] })).text()).toContain('Hello.');
    expect(search).not.toHaveBeenCalled();
  }));

test.each([
  [1, 'this'],
  [2, 'this'],
  [3, 'this'],
  [3, 'an earlier'],
])('a conversation goes on when retention has left only resume %i, from %s release', (resumes, release) =>
  serving({ script: () => 'Done.' }, async ({ agent, client, world }) => {
    await client.send(agent, 'chat', 'Hi');
    for (let at = 0; at < resumes; at++) {
      await world.terminate(at ? `chat~${at}` : 'chat');
      await client.send(agent, 'chat', 'Again');
    }
    world.executions.splice(0, Infinity, ...world.executions.filter(({ isOpen }) => isOpen));
    if (release !== 'this') {
      for (const [id, { data }] of world.chunks) if (data.length === 0) world.chunks.delete(id);
      await markOldResumes(world.store, `loopfuse.${agent.name}`);
    }
    expect(await client.send(agent, 'chat', 'Still there?')).toMatchObject({ turns: resumes + 2 });
  }),
);

test('list --stuck asks nothing about each idle chat, and finds one whose message has no worker', () =>
  serving({ script: () => 'Done.' }, async ({ agent, client, world, worker, sleep }) => {
    for (const id of 'abc') await client.send(agent, id, 'Hi');
    await sleep(3_600_000);
    const calls = ['describe', 'entries'].map((name) => jest.spyOn(world.store, name));
    expect(await client.list({ stuck: true })).toEqual([]);
    for (const call of calls) expect(call).not.toHaveBeenCalled();
    worker.crash();
    await world.store.signal('b', 'send', { messageId: 'm2', content: 'More' });
    await sleep(20_000);
    expect(await client.list({ stuck: true })).toMatchObject([{ id: 'b', stuck: 'no worker' }]);
  }));
