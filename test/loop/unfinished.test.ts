import { z } from 'zod';
import { audit } from '../../src/audit/audit';
import { turnsOf } from '../../src/audit/turns';
import { chatting } from '../support/chatting';
import { call, resultsIn, run, tool } from '../support/in-process';

const WRITTEN = 'I will look.\n<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>';
const fails = (text) => tool((input) => Promise.reject(new Error(text(input))), { effect: 'write' });
const write = tool(() => 'written', { effect: 'write' });
const editAndTest = ({ turn }) =>
  turn > 48
    ? 'Done.'
    : turn % 2
      ? call('write', { text: `try ${turn}` })
      : call('bash', { command: 'sh test.sh' });

test('a call that is written as text is asked for again', async () => {
  const script = [WRITTEN, call('bash', { command: 'ls' }), 'Two files.'];
  const { report, requests } = await run({ script, tools: { bash: tool() } });
  expect(report).toMatchObject({ status: 'answered', text: 'Two files.', toolCalls: 1, turns: 3 });
  expect(JSON.stringify(requests[1].body.messages)).toMatch(/tool call as text.*nothing ran/);
});

test('a model that only ever writes its calls as text has not answered', async () => {
  const { report } = await run({ script: [WRITTEN], tools: { bash: tool() } });
  expect(report).toMatchObject({
    status: 'stopped',
    reason: 'empty',
    fact: { code: 'written-calls' },
    turns: 3,
  });
});

test('a page keeps neither the written call nor a reminder', () => {
  const script = [WRITTEN, call('bash', { n: 1 }), call('bash', { n: 2 }), 'Two files.'];
  return chatting(
    { script, tools: { bash: tool() }, limits: { turns: 4 } },
    async ({ open, client, model, stored }) => {
      await open().sendMessage({ text: 'Look' });
      await client.wait('c1');
      expect(resultsIn(model.requests[3])[0]).toContain('70% of your turns');
      const page = JSON.stringify(await stored());
      expect(page).toContain('Two files.');
      expect(page).not.toMatch(/invoke|70%|as text/);
    },
  );
});

test('a typed answer may describe a call', async () => {
  const planned = { name: 'bash', arguments: { command: 'ls' } };
  const output = z.object({ name: z.string(), arguments: z.object({ command: z.string() }) });
  const { report } = await run({ script: [JSON.stringify(planned)], tools: { bash: tool() }, output });
  expect(report).toMatchObject({ output: planned, turns: 1 });
});

describe('an argument that is reworded each time', () => {
  const reworded = (name, input, field, effect = 'write') =>
    run({
      script: ({ turn }) => (turn > 20 ? 'Done.' : call(name, { ...input, [field]: `Wording ${turn}` })),
      tools: { [name]: tool(() => 'same', { effect }) },
    });

  test.each([
    ['bash', { command: 'ls out' }, 'description'],
    ['restart', { service: 'web' }, 'reasonForCall'],
    ['weather', { city: 'Oslo' }, 'note', 'read'],
    ['list_files', {}, 'explanation'],
  ])('hides no loop of %s', async (...given) => {
    const { report } = await reworded(...given);
    expect(report).toMatchObject({ reason: 'loop', turns: 8, diagnosis: { cause: 'no_clear_finish' } });
  });

  test.each([
    ['create_ticket', { project: 'web' }, 'description'],
    ['add_note', { query: 'order 7' }, 'note'],
    ['think', {}, 'thought', 'read'],
  ])('is no loop where it is what %s writes', async (...given) => {
    expect((await reworded(...given)).report.status).toBe('answered');
  });
});

describe('writes between runs of a command', () => {
  const ERROR = 'sh: 0: cannot open test.sh: No such file';

  test.each([
    ['throws', fails(() => `${ERROR}\nexit code 2`)],
    ['prints', tool(() => `${ERROR}\n[Exit code 2]`, { effect: 'write' })],
    ['returns', tool(() => ({ stdout: '', stderr: `${ERROR}\n`, exitCode: 2 }), { effect: 'write' })],
  ])('that %s the same failure get a warning that names it, and a stop', async (_, bash) => {
    const { report, requests, exported } = await run({ script: editAndTest, tools: { write, bash } });
    expect(resultsIn(requests[18])[0]).toContain(`Warning: bash failed the same way 9 times ("${ERROR}")`);
    expect(report).toMatchObject({ reason: 'loop', turns: 20, fact: { rule: 'sameFailure' } });
    expect(audit(turnsOf(exported))).toMatchObject({ stoppedAtTurn: 20 });
  });

  test.each([
    ['each time', (n) => n],
    ['back and forth', (n) => n % 2],
    ['now and then', (n) => Math.floor(n / 6)],
  ])('whose output changes %s are never stopped', async (_, failed) => {
    let n = 0;
    const bash = fails(() => `AssertionError: expected ${failed(n++)} to be 99`);
    const { report } = await run({ script: editAndTest, tools: { write, bash } });
    expect(report).toMatchObject({ status: 'answered', turns: 49 });
  });

  test('are named by a stop on a limit that comes first', async () => {
    const tools = { write, bash: fails(() => ERROR) };
    const { report } = await run({ script: editAndTest, tools, limits: { turns: 9 } });
    expect(report).toMatchObject({
      reason: 'turns',
      diagnosis: { cause: 'unclear_error', turns: [2, 4, 6, 8] },
    });
    expect(report.diagnosis.summary).toContain(ERROR);
    expect(report.diagnosis.fix).not.toContain('Resume');
  });
});
