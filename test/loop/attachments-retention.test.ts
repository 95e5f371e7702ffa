import { DAY, inOrder, SMALL } from '../support/attaching';
import { image, JPEG } from '../support/files';
import { call, serving, tool } from '../support/in-process';

describe('how long a file stays', () => {
  test('it goes once retention has deleted its run, and not before', () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, world, sleep, until }) => {
      for (const id of ['deleted', 'kept']) await client.run(agent, [image(SMALL)], { id });
      await sleep(31 * DAY);
      world.executions.shift();
      await client.run(agent, 'Another run sets off the sweep.');
      await until(() => world.chunks.size < 2);
      expect([...world.chunks.values()].map(({ run }) => run)).toEqual(['kept']);
    }));

  test.each([
    [
      "a task's",
      [image(SMALL)],
      { status: 'failed', message: expect.stringMatching(/no longer in Temporal/) },
    ],
    ["an old result's", 'Go.', { status: 'answered' }],
  ])('%s that is gone gives a clear outcome', (_, task, outcome) => {
    const options = { script: inOrder([call('get'), 'Done.']), tools: { get: tool(() => JPEG) } };
    return serving(options, async ({ client, agent, world, worker, addWorker }) => {
      await client.run(agent, task, { id: 'job' });
      world.chunks.clear();
      worker.crash();
      addWorker();
      expect(JSON.stringify((await client.export('job')).messages)).toContain('no longer has');
      await client.resume('job', { message: 'And now?' });
      expect(await client.wait('job')).toMatchObject(outcome);
    });
  });
});
