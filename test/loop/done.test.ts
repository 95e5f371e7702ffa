import { z } from 'zod';
import { sendStop } from '../../src/client/stop';
import { readRun } from '../../src/history/run/runs';
import { testAgent } from '../../src/testing';
import { anAgent, call, never, resultsIn, run, serving, tool } from '../support/in-process';
import { bubblewrap } from '../support/programs';
import { bash, write } from '../support/workspaces';

const lastSent = ({ body }) => JSON.stringify(body.messages.at(-1).content);
const isRight = ({ text }) => text === 'Right.' || 'It is not right.';

test('the model is told what is missing, and the check hears of each answer once', async () => {
  const done = jest.fn(({ output }) => output.at.getFullYear() === 2027 || 'Use next year.');
  const output = z.object({ at: z.string().transform((text) => new Date(text)) });
  const script = ['no JSON', '{"at":"2026-06-01"}', '{"at":"2027-06-01"}'];
  const { report, requests } = await testAgent(anAgent({ done, output }), {
    task: 'Go.',
    script,
    vars: { n: 1 },
  });
  expect(report).toMatchObject({ status: 'answered', turns: 3, text: script[2] });
  expect(done.mock.calls.map(([{ text, vars, runId }]) => [text, vars, runId])).toEqual(
    script.slice(1).map((text) => [text, { n: 1 }, 'test']),
  );
  expect(lastSent(requests[2])).toContain('Use next year.');
});

test.each([
  ['says what is missing', isRight, 'unfinished_work', 'It is not right.'],
  ['throws', () => JSON.parse('{'), 'broken_check', 'threw an error'],
  ['hangs', never, 'broken_check', 'did not finish within'],
  ...[false, undefined, 1, '', { ok: true }].map((given) => [
    `returns ${JSON.stringify(given)}`,
    () => given,
    'broken_check',
    'It must return true',
  ]),
])('a check that %s stops the run at the third answer', async (_, done, cause, text) => {
  const { report } = await run({ done, script: ['Wrong.'], wrapUp: true, timeouts: { done: 20 } });
  expect(report).toMatchObject({
    status: 'stopped',
    reason: 'not_done',
    turns: 3,
    message: expect.stringContaining(text),
    diagnosis: { cause, turns: [1, 2, 3] },
  });
});

test('a resume gives three more answers, and one after a termination is checked too', () =>
  serving(
    {
      done: isRight,
      script: async ({ call: n }, { world }) => {
        if (n === 2) await world.terminate('run');
        return n < 8 ? 'Wrong.' : 'Right.';
      },
    },
    async ({ client, agent }) => {
      expect(await client.run(agent, 'Go.', { id: 'run' })).toMatchObject({ reason: 'terminated' });
      await client.resume('run');
      expect(await client.wait('run')).toMatchObject({ reason: 'not_done' });
      await client.resume('run');
      expect(await client.wait('run')).toMatchObject({ status: 'answered', text: 'Right.' });
      const fork = await client.fork('run', { turn: 1 });
      expect(await client.wait(fork)).toMatchObject({ status: 'answered', text: 'Right.' });
    },
  ));

test('an answer that passed does not stand for a later one, given after a late steer, that fails', () =>
  serving(
    {
      done: isRight,
      script: async ({ call: n }, { client }) =>
        n > 1 ? 'Wrong.' : (await client.steer('run', 'More.'), 'Right.'),
    },
    async ({ client, agent }) =>
      expect(await client.run(agent, 'Go.', { id: 'run' })).toMatchObject({ reason: 'not_done', turns: 4 }),
  ));

test('a worker whose agent has lost its check passes nothing', () =>
  serving({ done: isRight, script: [{ text: 'Wrong.', delayMs: 5000 }] }, async (rig) => {
    const { client, agent, worker, addWorker, model, until } = rig;
    const id = await client.submit(agent, 'Go.');
    await until(() => model.requests.length > 0);
    worker.crash();
    addWorker({ ...agent, done: undefined });
    expect(await client.wait(id)).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('not checked'),
    });
  }));

test('a person can stop a reply during its check', () => {
  const done = jest.fn(({ text }) => text === 'Right.' || never());
  return serving({ done, script: ['Slow.', 'Right.'] }, async ({ client, agent, world, until }) => {
    const reply = client.send(agent, 'talk', 'One.');
    await until(() => done.mock.calls.length > 0);
    await sendStop(world.store, await readRun(world.store, 'talk'));
    expect(await reply).toMatchObject({ reason: 'interrupted', turns: 1 });
    expect(done.mock.calls[0][0].signal.aborted).toBe(true);
    expect(await client.send(agent, 'talk', 'Two.')).toMatchObject({ status: 'answered' });
  });
});

test('each message of a conversation has three answers, and so has a subagent and an item', async () => {
  await serving({ done: isRight, script: ['No.', 'No.', 'Right.', 'No.'] }, async ({ client, agent }) => {
    expect(await client.send(agent, 'talk', 'One.')).toMatchObject({ status: 'answered', turns: 3 });
    expect(await client.send(agent, 'talk', 'Two.')).toMatchObject({ reason: 'not_done', turns: 6 });
    expect(await client.send(agent, 'talk', 'Three.')).toMatchObject({ reason: 'not_done', turns: 9 });
    const { items } = await client.map(agent, ['Go.'], { id: 'job', limits: { usd: 1 } });
    expect(items[0].report).toMatchObject({ reason: 'not_done', turns: 3 });
  });
  const { requests } = await run({
    subagents: [anAgent({ name: 'helper', done: isRight })],
    script: [call('helper', { task: 'Help.' }), 'No.'],
  });
  expect(resultsIn(requests[4])[0]).toMatch(/^error.*not_done/s);
});

(bubblewrap ? test : test.skip)('a command must exit 0, and its changes are dropped', async () => {
  const { report, requests } = await run({
    workspace: true,
    done: 'touch left; cat answer',
    script: ['Done.', bash('ls -A | wc -l'), write('answer', '42'), 'Done.'],
  });
  expect(report).toMatchObject({ status: 'answered', turns: 4 });
  expect(lastSent(requests[1])).toMatch(/answer: No such file.*Exit code 1/);
  expect(resultsIn(requests[2])).toEqual(['ok\n0']);
});

(bubblewrap ? test : test.skip)('the next try has the files, and the output of the command', async () => {
  const { report, requests } = await run({
    workspace: true,
    done: 'cat one two',
    escalate: { effort: 'high' },
    script: [write('one', '1'), 'Done.', 'Done.', 'Done.', write('two', '2'), 'Done.'],
  });
  expect(report).toMatchObject({ status: 'answered', escalations: 1 });
  expect(JSON.stringify(requests[4].body.messages)).toMatch(/two: No such file.*- write /);
});

test.each([
  [{ done: 'npm test' }, 'needs a workspace'],
  [{ done: true }, 'done must be a function'],
  [{ escalate: 'claude-opus-5-6' }, 'must be like { model'],
  [{ escalate: {} }, 'must be like { model'],
  [{ escalate: { modle: 'claude-opus-5-6' } }, 'did you mean "model"'],
  [{ escalate: { model: 'claude-opsu-5-6' } }, 'escalate: no price'],
])('%j is refused', async (options, why) => {
  const outcome = testAgent(anAgent({ ...options, tools: { look: tool() } }), {
    task: 'Go.',
    script: ['Done.'],
  });
  expect(await outcome.then(({ report }) => report.message, String)).toContain(why);
});
