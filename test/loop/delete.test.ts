import { deleteRun } from '../../src/client/delete';
import { DAY, SMALL } from '../support/attaching';
import { API } from '../support/browser-chat';
import { chatting, texts } from '../support/chatting';
import { image, JPEG } from '../support/files';
import { call, serving, tool } from '../support/in-process';
import { helper } from '../support/twins';

const withPhoto = (text) => [{ type: 'text', text }, image(SMALL)];

/** Each run asks a subagent, whose tool returns a photo. */
const family = (more = {}) => ({
  script: ({ request, turn }) => {
    if (turn > 1) return 'Done.';
    return request.system === 'Help.' ? call('shoot') : call('helper', { task: 'Look.' });
  },
  subagents: [helper({ tools: { shoot: tool(() => JPEG) } })],
  ...more,
});

/** The ids of all executions but the pools', and the run of each file. */
const stored = ({ executions, chunks }) =>
  [
    ...executions.map(({ launch }) => launch.workflowId).filter((id) => !id.startsWith('loopfuse-pool')),
    ...[...chunks.values()].map(({ run }) => `file of ${run}`),
  ].sort();

const SLOW = { text: 'x'.repeat(4000), chunkMs: DAY / 100_000 };

describe('what is erased', () => {
  test('a run goes with its resumes, subagents and files, and runs with like ids stay whole', () =>
    serving(family(), async ({ client, agent, world, worker }) => {
      for (const id of ['a1', 'A', 'a/own', 'a/own/deeper', 'a/helper-9.1'])
        await client.run(agent, withPhoto('Keep.'), { id });
      const others = stored(world);
      await client.run(agent, withPhoto('Erase.'), { id: 'a' });
      await client.resume('a', { message: 'More.' });
      await client.wait('a');
      expect(stored(world)).toEqual(expect.arrayContaining(['a~1', 'file of a', 'file of a/helper-1.1']));
      worker.crash();

      expect(await client.delete('a')).toEqual({ id: 'a', runs: 2, forks: [] });
      expect(stored(world)).toEqual(others);
      expect(await client.delete('a')).toEqual({ id: 'a', runs: 0, forks: [] });
      expect(stored(world)).toEqual(others);
    }));

  test('a fork keeps its messages and files, and goes on; deleting a fork leaves its source', () =>
    serving({ script: ['Seen.'] }, async ({ client, agent }) => {
      await client.run(agent, withPhoto('Look.'), { id: 'a' });
      for (const id of ['a/fork', 'b']) await client.wait(await client.fork('a', { turn: 1, id }));
      const [source, fork] = [await client.export('a'), await client.export('a/fork')];
      await client.delete('b');
      expect(await client.export('a')).toEqual(source);
      expect(await client.delete('a')).toMatchObject({ forks: ['a/fork'] });
      expect(await client.export('a/fork')).toEqual(fork);
      await client.resume('a/fork', { message: 'Again.' });
      expect(await client.wait('a/fork')).toMatchObject({ status: 'answered' });
    }));

  test('a job at work ends, and goes with its items, even those that had not begun', () =>
    serving({ script: () => SLOW }, async ({ client, agent, world, model, until, sleep }) => {
      const items = ['x', 'y', 'z'].map((id) => ({ id, task: withPhoto(id) }));
      client.map(agent, items, { id: 'job', limits: { usd: 5 }, concurrency: 1 }).catch(() => undefined);
      await until(() => model.requests.length === 1);
      await expect(client.delete('job/x')).rejects.toThrow('Delete "job" instead.');
      expect(await client.delete('job')).toMatchObject({ runs: 4 });
      await sleep(DAY);
      expect([stored(world), model.requests.length]).toEqual([[], 1]);
    }));

  test('what retention has left of a run is found without the run', () =>
    serving(family(), async ({ client, agent, world }) => {
      await client.run(agent, withPhoto('Look.'), { id: 'a' });
      world.executions.length = 0;
      await client.delete('a');
      expect(stored(world)).toEqual([]);
    }));

  test('a conversation goes with the archive of the executions that it has left behind', () =>
    serving({ script: () => 'Hi.', context: { rolloverEvents: 20 } }, async ({ client, agent, world }) => {
      for (const word of ['a', 'b', 'c', 'd']) await client.send(agent, 'chat', word);
      expect(world.deleteClosed()).toBeGreaterThan(0);
      expect(stored(world)).toContain('file of chat');
      await client.delete('chat');
      expect(stored(world)).toEqual([]);
    }));

  test('a tool that returns a file after the deletion leaves nothing', () => {
    let finish;
    const shoot = tool(() => new Promise((resolve) => (finish = () => resolve(JPEG))));
    return serving({ script: [call('shoot')], tools: { shoot } }, async ({ client, agent, world, sleep }) => {
      await client.submit(agent, 'Go.', { id: 'a' });
      while (!finish) await new Promise(setImmediate);
      await client.delete('a').finally(world.clock.letPass());
      finish();
      await sleep(60_000);
      expect(stored(world)).toEqual([]);
    });
  });

  test('a subagent is refused, since its parent holds its words, and so is what is no id', () =>
    serving(family(), async ({ client, agent }) => {
      await client.run(agent, 'Go.', { id: 'a' });
      await client.setPool('team', { usd: 1 });
      await expect(client.delete('a/helper-1.1')).rejects.toThrow('Delete "a" instead.');
      for (const id of ['', undefined]) await expect(client.delete(id)).rejects.toThrow('give the id');
      expect(await client.delete('loopfuse-pool.team')).toMatchObject({ runs: 0 });
      expect(await client.showPool('team')).toMatchObject({ limitUsd: 1 });
    }));
});

describe('a pool', () => {
  const slowAfterOne = {
    script: ({ turn }) => (turn === 1 ? call('look') : SLOW),
    tools: { look: tool() },
  };

  test('is charged once for a run that is cut off, at whichever request the deletion is interrupted', async () => {
    for (let requests = 0, isWhole = false; !isWhole; requests++) {
      await serving(slowAfterOne, async ({ client, agent, world, model, until, sleep }) => {
        await client.setPool('team', { usd: 5 });
        await client.submit(agent, withPhoto('Go.'), { id: 'a', pool: 'team' });
        await until(() => model.requests.length === 2);
        const { spend } = await client.show('a');
        let left = requests;
        const breaking = { ...world.store };
        for (const name of ['terminate', 'signal', 'erase'])
          breaking[name] = (...given) =>
            left-- > 0 ? world.store[name](...given) : Promise.reject(new Error('Cut off.'));
        isWhole = await deleteRun(breaking, 'a').then(Boolean, () => false);
        await client.delete('a');
        await sleep(DAY);
        expect(stored(world)).toEqual([]);
        expect(await client.showPool('team')).toMatchObject({ spentUsd: spend.usd, lentUsd: 0 });
      });
    }
  });

  test('that has looked a run up holds none of its words, and does not count it twice', () => {
    const script = ({ turn }) => (turn === 1 ? call('look', {}, { text: 'PLANTED' }) : SLOW);
    return serving({ ...slowAfterOne, script }, async ({ client, agent, world, model, until, sleep }) => {
      await client.setPool('team', { usd: 5 });
      await client.submit(agent, 'Go.', { id: 'a', pool: 'team' });
      await until(() => model.requests.length === 2);
      await world.terminate('a');
      await sleep(DAY);
      const before = await client.showPool('team');
      await client.delete('a');
      await sleep(1000);
      expect(await client.showPool('team')).toEqual({ ...before, lentUsd: 0 });

      const results = [];
      for await (const entry of world.latest('loopfuse-pool.team').forwards())
        if (entry.kind === 'result') results.push(await entry.output(''));
      expect(results).toMatchObject([{ id: 'a' }]);
      expect(JSON.stringify(results)).not.toContain('PLANTED');
    });
  });
});

describe('the chat handler', () => {
  test('DELETE erases only the chat of its caller, and the id can then begin anew', () =>
    chatting({ script: ['Hi.'] }, async ({ handler, open, stored: messages, world }) => {
      const remove = async (headers, path = '') =>
        (await handler(new Request(`${API}/c1${path}`, { method: 'DELETE', headers }))).status;
      await open().sendMessage({ text: 'Hello' });
      expect([await remove({}), await remove({ user: 'bob' }), stored(world)]).toEqual([403, 403, ['c1']]);
      expect(await remove({ user: 'ann' }, `/files/${'0'.repeat(64)}`)).toBe(400);
      expect([await remove({ user: 'ann' }), await remove({ user: 'ann' })]).toEqual([204, 204]);
      expect([stored(world), await messages()]).toEqual([[], []]);
      await open().sendMessage({ text: 'Anew' });
      expect(texts(await messages())).toEqual(['Anew', 'Hi.']);
    }));
});
