import { readExecution } from '../../src/history/run/runs';
import { call, serving, tool } from '../support/in-process';

/** Serves an agent that refunds in its first turn, reads for a while, and answers from the eighth on. */
function withRun(options, work) {
  const refund = tool(undefined, { effect: 'once' });
  const script = ({ turn }) => (turn === 1 ? call('refund') : turn < 8 ? call('read', { turn }) : 'Done.');
  const tools = { refund, read: tool(({ turn }) => `page ${turn}`) };
  return serving({ script, tools, ...options }, (rig) => {
    const { world, client, model, agent, stepsOf, until } = rig;

    /** What "Start a workflow like this one" does in the Temporal UI. */
    const startAgain = ({ launch: { workflowId, type, taskQueue, input } }, changes = {}) =>
      world.launch({ workflowId, type, taskQueue, input, ...changes });

    async function resumed(turns) {
      await client.resume('job', { limits: { turns } });
      return client.wait('job');
    }

    const readings = async () => ({
      show: await client.show('job'),
      wait: await client.wait('job'),
      list: await client.list(),
      stopped: await client.list({ status: 'stopped' }),
      exported: await client.export('job'),
      steps: await stepsOf('job'),
      requests: model.requests.length,
    });

    /** After `slip` the run reads as before, and a resume goes on from where it had stopped. */
    async function expectHarmless(slip) {
      const before = await readings();
      const duplicate = await slip();
      await until(() => !duplicate.isOpen);
      expect(await readings()).toEqual(before);
      expect(await resumed(20)).toMatchObject({ status: 'answered', turns: 8 });
      expect((await client.show('job')).spend.usd).toBe(model.billedUsd);
      expect([model.requests.length, refund.runs.length]).toEqual([8, 1]);
      return duplicate;
    }

    const stopAfter = (turns) => client.run(agent, 'Go.', { id: 'job', limits: { turns } });
    return work({ ...rig, startAgain, resumed, expectHarmless, stopAfter });
  });
}

test('an ended id that is started again is refused, and says why', () =>
  withRun({}, async ({ world, stopAfter, startAgain, expectHarmless }) => {
    await stopAfter(2);
    const { report } = await expectHarmless(() => startAgain(world.executions[0]));
    expect(report).toMatchObject({ reason: 'validation', message: expect.stringMatching(/earlier run/) });
  }));

test.each([
  ['the first input', 0, {}],
  ["the resume's input", 1, {}],
  ["the resume's input under the first id", 1, { workflowId: 'job' }],
  ["the resume's input under the next resume's id", 1, { workflowId: 'job~2' }],
  ['a blank task', 1, { input: { agent: 'a', task: '' } }],
  ['no input', 1, { input: undefined }],
])('a resumed run is unharmed by a start with %s', (_, at, changes) =>
  withRun({}, async ({ world, stopAfter, resumed, startAgain, expectHarmless }) => {
    await stopAfter(2);
    await resumed(4);
    await expectHarmless(() => startAgain(world.executions[at], changes));
  }),
);

test.each([
  [0, 'job'],
  [1, 'job'],
  [-1, 'job'],
  [1, 'job~1'],
])('a run that rolled over is unharmed when the input of execution %d is started as %s', (at, workflowId) =>
  withRun({ context: { rolloverEvents: 20 } }, async ({ world, stopAfter, startAgain, expectHarmless }) => {
    await stopAfter(6);
    expect(world.executions.length).toBeGreaterThan(2);
    await expectHarmless(() => startAgain(world.executions.at(at), { workflowId }));
  }),
);

test.each([
  ['cancelled', 0],
  ['terminated', 0],
  ['cancelled', 1],
  ['terminated', 1],
])(
  'a duplicate that is %s before a worker has looked does not hide the run, after %d resumes',
  (how, resumes) =>
    withRun({}, async ({ world, stopAfter, resumed, startAgain, expectHarmless }) => {
      await stopAfter(2);
      if (resumes > 0) await resumed(4);
      await expectHarmless(() => {
        const duplicate = startAgain(world.executions.at(-1));
        if (how === 'cancelled') duplicate.cancel();
        else duplicate.close('TERMINATED');
        return duplicate;
      });
    }),
);

test('saved state that is started under another id is refused', () =>
  withRun({}, async ({ world, client, stopAfter, resumed, startAgain, expectHarmless, model }) => {
    await stopAfter(2);
    await resumed(4);
    startAgain(world.executions[1], { workflowId: 'copy' });
    expect((await client.wait('copy')).message).toMatch(/saved state of another run/);
    expect(model.requests).toHaveLength(4);
    await expectHarmless(() => world.latest('copy'));
  }));

describe('when retention has left only ID~2', () => {
  const retained = (work) =>
    withRun({}, async (rig) => {
      await rig.stopAfter(2);
      await rig.resumed(3);
      await rig.resumed(4);
      const [first] = rig.world.executions.splice(0, 2);
      return work({ ...rig, first });
    });

  test('the client attaches to it, or refuses another task', () =>
    retained(async ({ client, agent, model, world }) => {
      expect(await client.run(agent, 'Go.', { id: 'job' })).toMatchObject({ status: 'stopped', turns: 4 });
      await expect(client.run(agent, 'Other.', { id: 'job' })).rejects.toThrow('another task');
      expect([model.requests.length, world.executions.length]).toEqual([4, 1]);
    }));

  test('a start from the Temporal UI is refused', () =>
    retained(({ first, startAgain, expectHarmless }) => expectHarmless(() => startAgain(first))));
});

test('a new run starts even if the index cannot be read', () =>
  serving({ script: ['Done.'] }, async ({ client, agent, world }) => {
    world.store.search = () => {
      throw new Error('The index is down.');
    };
    expect((await client.run(agent, 'Go.')).status).toBe('answered');
  }));

test('an execution that was terminated before it began is no duplicate of its own resume', () =>
  withRun({}, async ({ world, client, worker, addWorker, stopAfter, resumed, sleep }) => {
    await stopAfter(2);
    worker.crash();
    await client.resume('job', { limits: { turns: 3 } });
    await world.terminate('job~1');
    await sleep(1000);
    addWorker();
    await resumed(20);
    const { report } = await readExecution(world.store, await world.store.describe('job~1'));
    expect(report).toMatchObject({ reason: 'terminated', turns: 2 });
  }));
