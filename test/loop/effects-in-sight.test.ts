// No effect happens, or happens again, without those who answer for it knowing.
import { z } from 'zod';
import { defineTool } from '../../src/agent/define';
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';

const once = (options) => tool(undefined, { effect: 'once', ...options });
const inputsOf = ({ runs }) => runs.map(({ input }) => input);
const pendingOf = ({ client, until }, id) => until(async () => (await client.show(id)).pendingApprovals);

test.each([{}, { approval: true }])('beforeTool sees what the calls before it did: %j', (options) => {
  const pay = once(options);
  const beforeTool = ({ input }) =>
    inputsOf(pay).reduce((sum, { usd }) => sum + usd, input.usd) > 100
      ? { deny: 'Over the cap.' }
      : undefined;
  const calls = ['a', 'b', 'c'].map((to) => ({ name: 'pay', input: { to, usd: 80 } }));
  return serving({ script: [{ calls }, 'Done.'], tools: { pay }, hooks: { beforeTool } }, async (rig) => {
    const id = await rig.client.submit(rig.agent, 'Pay.');
    for (const call of options.approval ? await pendingOf(rig, id) : [])
      await rig.client.approve(id, call.id);
    await rig.client.wait(id);
    expect(inputsOf(pay)).toEqual([{ to: 'a', usd: 80 }]);
    expect(resultsIn(rig.model.requests[1]).slice(1)).toEqual(
      Array(2).fill(expect.stringContaining('Over the cap.')),
    );
  });
});

test('an approval with a key that is not understood pays nothing, and the log says why', () => {
  const pay = once({ approval: true });
  return serving({ script: [call('pay', { usd: 120.5 }), 'Done.'], tools: { pay } }, async (rig) => {
    const id = await rig.client.submit(rig.agent, 'Pay.');
    await pendingOf(rig, id);
    await rig.world.store.signal(id, 'approve', { usd: 40 });
    await rig.client.wait(id);
    expect(pay.runs).toEqual([]);
    expect((await rig.stepsOf(id)).map(({ message }) => message)).toContainEqual(
      expect.stringContaining('no key "usd"'),
    );
  });
});

test('nobody is asked about arguments that the tool will refuse', async () => {
  const onWaiting = jest.fn();
  const pay = once({ approval: true, input: z.object({ usd: z.number().max(100) }) });
  const { requests } = await run({
    script: [call('pay', { usd: 500 }), 'Done.'],
    tools: { pay },
    hooks: { onWaiting },
  });
  expect([resultsIn(requests[1])[0], onWaiting.mock.calls]).toEqual([
    expect.stringMatching(/^error: validation/),
    [],
  ]);
});

test('a withdrawn call of an external once tool is not handed out again', () => {
  const ship = defineTool({
    description: 'Ships.',
    input: z.object({ order: z.string() }),
    external: true,
    effect: 'once',
  });
  const shipping = call('ship', { order: 'A' });
  return serving(
    { script: [shipping, shipping, 'Done.'], tools: { ship } },
    async ({ client, agent, model }) => {
      expect((await client.send(agent, 'chat', 'Ship it.')).pendingCalls).toHaveLength(1);
      expect((await client.send(agent, 'chat', 'Well?')).status).toBe('answered');
      expect(resultsIn(model.requests[2])[0]).toMatch(/^error/);
    },
  );
});

describe('two once calls', () => {
  const twice = async (name, [first, second], options) => {
    const made = once(options);
    await run({ script: [call(name, first), call(name, second), 'Done.'], tools: { [name]: made } });
    return made.runs.length;
  };

  test.each(['reason', 'note', 'refundReason', 'internal_comment'])(
    'that differ only in %s are one',
    async (field) => {
      const inputs = ['Broken.', 'It came broken.'].map((words) => ({ order: 'A', [field]: words }));
      expect(await twice('refund', inputs)).toBe(1);
    },
  );

  test('are two where the note is what the tool is for', async () => {
    expect(
      await twice(
        'add_note',
        ['One.', 'Two.'].map((note) => ({ order: 'A', note })),
      ),
    ).toBe(2);
  });

  test('go by the fields in key alone', async () => {
    const key = ['order'];
    expect(
      await twice(
        'refund',
        [48, 47].map((usd) => ({ order: 'A', usd })),
        { key },
      ),
    ).toBe(1);
    expect(
      await twice(
        'refund',
        ['A', 'B'].map((order) => ({ order, usd: 48 })),
        { key },
      ),
    ).toBe(2);
  });

  test('cannot go by a field that the tool lacks', () =>
    expect(twice('refund', [], { key: ['ordre'], input: z.object({ order: z.string() }) })).rejects.toThrow(
      'ordre',
    ));
});

describe('a fork', () => {
  /** The source saves "a". Its fork saves "a", and then "b". */
  function forking(work) {
    const save = tool(({ file }) => `Saved ${file}.`, { effect: 'write' });
    const script = [
      call('save', { file: 'a' }),
      'Done.',
      call('save', { file: 'a' }),
      call('save', { file: 'b' }),
      'Done.',
    ];
    return serving({ script, tools: { save } }, async (rig) => {
      await rig.client.run(rig.agent, 'Save.', { id: 'source' });
      await work({ ...rig, saved: () => inputsOf(save).map(({ file }) => file) });
    });
  }

  test("gets its source's result for a write, and waits for approval of a new one", () =>
    forking(async (rig) => {
      const id = await rig.client.fork('source', { turn: 1 });
      expect(await pendingOf(rig, id)).toMatchObject([{ input: { file: 'b' } }]);
      expect([rig.saved(), resultsIn(rig.model.requests[3])[0]]).toEqual([
        ['a'],
        expect.stringContaining('Saved a.'),
      ]);
      await rig.client.approve(id);
      await rig.client.wait(id);
      expect(rig.saved()).toEqual(['a', 'b']);
    }));

  test('runs both with liveTools', () =>
    forking(async ({ client, saved }) => {
      await client.wait(await client.fork('source', { turn: 1, liveTools: true }));
      expect(saved()).toEqual(['a', 'a', 'b']);
    }));
});

describe("a subagent's call that waits", () => {
  function nested(work) {
    const pay = once({ approval: true });
    const payer = anAgent({ name: 'payer', instructions: 'Pay.', tools: { pay } });
    const clerk = anAgent({ name: 'clerk', instructions: 'Clerk.', subagents: [payer] });
    const next = { 'Do the task.': 'clerk', 'Clerk.': 'payer', 'Pay.': 'pay' };
    const script = ({ request, turn }) =>
      turn === 1 ? call(next[request.system], { task: 'Go.' }) : 'Done.';
    return serving({ script, subagents: [clerk] }, async (rig) => {
      const report = await rig.client.send(rig.agent, 'top', 'Go.');
      await work({ ...rig, report, pay });
    });
  }

  test('makes the top run wait, and is decided by its id', () =>
    nested(async ({ client, report, pay }) => {
      const id = 'clerk-1.1/payer-1.1/call-1-1';
      expect(report).toMatchObject({ status: 'waiting', pendingApprovals: [{ id, tool: 'pay' }] });
      await client.approve('top', id);
      expect([(await client.wait('top')).status, pay.runs.length]).toEqual(['answered', 1]);
    }));

  test('is decided by a signal to the top run', () =>
    nested(async ({ client, world, pay }) => {
      await world.store.signal('top', 'approve');
      expect([(await client.wait('top')).status, pay.runs.length]).toEqual(['answered', 1]);
    }));

  test('is withdrawn by a new message', () =>
    nested(async ({ client, agent, pay }) => {
      expect([(await client.send(agent, 'top', 'Never mind.')).status, pay.runs]).toEqual(['answered', []]);
    }));
});
