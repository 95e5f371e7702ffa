import { agentQueue } from '../../src/core/ids';
import { shownCalls } from '../../src/core/run/shown-calls';
import { wrap } from '../../src/core/text';
import { call, endless, run, serving, tool } from '../support/in-process';

const COPIED = {
  task: 'Another.',
  cause: 'Another.',
  fix: 'Another.',
  ignoredSignal: 'Another.',
  pool: 'another',
};

/** As the Temporal UI starts a workflow "like this one". */
async function startCopy({ world, client, agent }, input) {
  world.launch({
    workflowId: 'copy',
    type: 'agentRun',
    taskQueue: agentQueue(agent.name),
    input,
    memo: COPIED,
  });
  return { report: await client.wait('copy'), memo: world.latest('copy').memo };
}

test.each([
  ['answers', (agent) => ({ agent, task: 'Mine.' }), { status: 'answered', task: 'Mine.' }],
  [
    'has a misspelt limit',
    (agent) => ({ agent, task: 'Mine.', limit: {}, pool: 'mine' }),
    { reason: 'validation', task: 'Mine.', pool: 'mine' },
  ],
  ['has no input', () => undefined, { reason: 'validation', task: null, agent: '(none)' }],
])('a run that %s keeps nothing of a copied memo', (_, input, expected) =>
  serving({ script: ['Done.'] }, async (rig) => {
    const { memo } = await startCopy(rig, input(rig.agent.name));
    expect(memo).toMatchObject(expected);
    expect(JSON.stringify(memo)).not.toMatch(/another/i);
  }),
);

test('a missing pool has its own cause and fix', () =>
  serving({ script: ['Done.'] }, async (rig) => {
    const { memo } = await startCopy(rig, { agent: rig.agent.name, task: 'Go.', pool: 'acme' });
    expect(memo).toMatchObject({
      cause: 'There is no pool "acme".',
      fix: expect.stringMatching(/^Make the pool/),
    });
  }));

test("the memo has a stop's cause and fix, and what seldom changes is written once", async () => {
  const script = endless('look', { delayMs: 6000 });
  const { report, world } = await run({ script, tools: { look: tool() }, limits: { turns: 4 } });
  const execution = world.latest(report.id);
  expect(execution.memo).toMatchObject({
    task: 'Do it.',
    cause: report.diagnosis.summary,
    fix: report.diagnosis.fix,
  });
  const written = [];
  for await (const { fields = {} } of execution.forwards()) written.push(...Object.keys(fields));
  const count = (field) => written.filter((name) => name === field).length;
  expect(count('spend')).toBeGreaterThan(3);
  expect(['task', 'pool', 'fix', 'ignoredSignal', 'report'].map(count)).toEqual([0, 1, 1, 0, 0]);
});

test('a signal that is discarded says so, and a cancelled run keeps its report', () =>
  serving(
    { script: [call('send')], tools: { send: tool(undefined, { approval: true }) } },
    async ({ agent, client, world, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(async () => (await client.show(id)).pendingApprovals);
      for (const [name, input, why] of [
        ['approve', 'call-9-9', 'does not name one call'],
        ['steer', '', 'ignored a steer'],
        ['aprove', 'call-1-1', 'takes only the signals'],
      ]) {
        await world.store.signal(id, name, input);
        expect(world.latest(id).memo).toMatchObject({
          status: 'waiting',
          ignoredSignal: expect.stringContaining(why),
        });
      }
      await client.cancel(id);
      const report = await client.wait(id);
      expect(world.latest(id).memo.report).toEqual(report);
    },
  ));

test('wrapping keeps every character, and breaks at a space where it can', () => {
  expect(wrap('one two three\nfour', 8)).toBe('one two \nthree\nfour');
  expect(wrap(`a ${'x'.repeat(10)}`, 4)).toBe('a \nxxxx\nxxxx\nxx');
  expect(wrap('日本語の文', 4)).toBe('日本\n語の\n文');
  expect(wrap('a\tb', 4)).toBe('a\n\t\nb');
});

test('the memo catches up with quick turns during a long call, and they cost no signal', () =>
  serving(
    {
      script: ({ turn }) => (turn < 5 ? call('look', { turn }) : { text: 'Done.', delayMs: 60_000 }),
      tools: { look: tool(({ turn }) => `Page ${turn}.`) },
    },
    async ({ agent, client, world, model, until, sleep }) => {
      const signal = jest.spyOn(world.store, 'signal');
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length === 5);
      expect([world.latest(id).memo.turns, signal.mock.calls]).toEqual([1, []]);
      await sleep(6000);
      expect(world.latest(id).memo).toMatchObject({ status: 'running', turns: 4 });
      await client.wait(id);
      expect(signal).toHaveBeenCalledTimes(1);
    },
  ));

test('a refused key has a cause and a fix, and the closed workflow names its resume', () =>
  serving({ script: [{ error: { status: 401 } }] }, async ({ agent, client, world }) => {
    const { id, diagnosis } = await client.run(agent, 'Go.');
    expect(diagnosis).toMatchObject({ cause: 'account_refused', fix: expect.stringContaining('valid key') });
    expect(await client.show(id)).toMatchObject({ reason: 'auth', diagnosis });
    expect(world.latest(id).memo).toMatchObject({
      cause: diagnosis.summary,
      fix: diagnosis.fix,
      ifResumed: expect.stringContaining(`${id}~1`),
    });
  }));

test('arguments that wait are whole where there is room, and otherwise say that they are cut', () => {
  const pending = [10_000, 10_000].map((size) => ({
    tool: 'send',
    input: { note: `\u202e${'x'.repeat(size)}` },
  }));
  const [first, second] = shownCalls(pending, 'memo').map(({ input }) => input);
  expect([JSON.parse(first), first.includes('\u202e')]).toEqual([pending[0].input, false]);
  expect(second).toContain('CUT SHORT');
  expect(JSON.parse(shownCalls(pending, 'details')[1].input)).toEqual(pending[1].input);
});
