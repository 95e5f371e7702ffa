import { call, endless, serving, tool } from '../support/in-process';

const signed = (steps) =>
  steps.map(({ message }) => message).filter((message) => / by [a-z]+$/.test(message));

test("a run's log says who steered, cancelled, resumed and forked it", () =>
  serving(
    { script: endless('look', { delayMs: 1000 }), tools: { look: tool() }, limits: { turns: 4 } },
    async ({ agent, client, model, until, stepsOf }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 1);
      await client.steer(id, 'Be brief.', { by: 'ann' });
      await until(() => model.requests.length === 2);
      await client.cancel(id, { by: 'bob' });
      await client.wait(id);
      await client.resume(id, { by: 'cat' });
      await client.wait(id);
      expect(signed(await stepsOf(id))).toEqual(['steered by ann', 'cancelled by bob', 'resumed by cat']);
      const fork = await client.fork(id, { turn: 1, by: 'dan' });
      await client.wait(fork);
      expect(signed(await stepsOf(fork))).toEqual(['forked by dan']);
      for (const act of [client.cancel(id, { by: 7 }), client.resume(id, { by: {} })])
        await expect(act).rejects.toThrow('by must be text');
    },
  ));

test.each([{}, { message: 'Go on.' }])('an open conversation records who resumed it with %j', (options) =>
  serving(
    { script: [call('look'), 'Done.'], tools: { look: tool() } },
    async ({ agent, client, stepsOf }) => {
      await client.send(agent, 'chat', 'Go.', { limits: { turns: 1 } });
      await client.resume('chat', { ...options, limits: { turns: 5 }, by: 'ann' });
      expect((await client.wait('chat')).status).toBe('answered');
      expect(signed(await stepsOf('chat'))).toEqual(['resumed by ann']);
    },
  ),
);

test('a run that never began records who resumed it', () =>
  serving({ script: ['Done.'] }, async ({ agent, client, world, worker, addWorker, stepsOf }) => {
    worker.crash();
    const id = await client.submit(agent, 'Go.');
    await world.terminate(id);
    await client.resume(id, { by: 'ann' });
    addWorker();
    expect((await client.wait(id)).status).toBe('answered');
    expect(signed(await stepsOf(id))).toEqual(['resumed by ann']);
  }));

test('a job says who cancelled it, and its items who resumed it', () =>
  serving(
    { script: [{ text: 'Done.', delayMs: 5000 }] },
    async ({ agent, client, model, until, stepsOf }) => {
      const job = client.map(agent, [{ id: 'a', task: 'Go.' }], { id: 'job', limits: { usd: 5 } });
      await until(() => model.requests.length === 1);
      await client.cancel('job', { by: 'ann' });
      expect((await job).report.message).toContain('cancelled by ann');
      await client.resume('job', { by: 'bob' });
      await client.wait('job');
      expect(signed(await stepsOf('job/a'))).toEqual(['resumed by bob']);
    },
  ));
