import { randomUUID } from 'node:crypto';
import { call, resultsIn, scratch, until } from '../support/basics';
import { loopfuse, project, start, withModel } from '../support/cli';
import { slowTest } from '../support/slow';

const BILLING = ['--agent', 'examples/billing.ts'];
const search = (reply) => call('search_orders', { email: 'ada@example.com' }, reply);

test('run prints the answer on stdout and plain progress on stderr', () =>
  withModel(
    [search({ text: 'Looking.' }), 'An \u001b[31mextra\u001b[0m seat.\u001b]0;owned\u0007'],
    async (model) => {
      const { code, stdout, stderr } = await loopfuse(['run', '-', ...BILLING], {
        model,
        input: '\ufeffWhy\r\nso?\r\n',
      });
      expect([code, stdout]).toEqual([0, 'An extra seat.\n']);
      expect(stderr).toMatch(/\/namespaces\/default\/workflows\/billing-\d{8}-\w+\n/);
      expect(stderr).toMatch(
        /turn 1 +"Looking."\nturn 1 +calls search_orders +\[\$0.\d+ of \$0.50\]\nturn 1 +search_orders: ok/,
      );
      expect(stderr).not.toContain('\u001b');
      expect(model.requests[0].body.messages[0].content).toBe('Why\nso?');
      expect(resultsIn(model.requests[1])[0]).toContain('A-1002');
    },
  ));

test('--max-turns 2 makes two calls and exits 3, with only JSON on stdout', () =>
  withModel([search()], async (model) => {
    const cwd = project({
      'a.mjs': `console.log('noise'); export default { name: 'a', model: 'claude-sonnet-5-6' };`,
    });
    const { code, json } = await loopfuse(
      ['run', 'Go.', '--agent', 'a.mjs', '--max-turns', '2', '--max-usd', '$0.50', '--json'],
      { model, cwd },
    );
    expect([code, model.requests.length]).toEqual([3, 2]);
    expect(json).toMatchObject({ status: 'stopped', reason: 'turns', spend: { limitUsd: 0.5 } });
  }));

test('the built-in assistant reads, globs and greps the current folder, and nothing outside it', () => {
  const calls = [
    { name: 'glob', input: { pattern: '*.txt' } },
    { name: 'grep', input: { pattern: 'needle' } },
    { name: 'read', input: { file_path: 'notes.txt' } },
    { name: 'read', input: { file_path: '../home/server.json' } },
    { name: 'read', input: { file_path: 7 } },
  ];
  return withModel([{ calls }, 'Done.'], async (model) => {
    const cwd = scratch({ 'notes.txt': `a needle and ${model.apiKey}` });
    expect((await loopfuse(['run', 'Look.', '--model', 'claude-haiku-5-5'], { model, cwd })).code).toBe(0);
    expect(model.requests[0].body.model).toBe('claude-haiku-5-5');
    expect(resultsIn(model.requests[1])).toEqual([
      expect.stringMatching(/^ok\n.*notes.txt/),
      expect.stringMatching(/^ok\n.*needle/s),
      'ok\n1\ta needle and [redacted]',
      expect.stringMatching(/^error/),
      expect.stringMatching(/^error: validation\nInvalid arguments/),
    ]);
  });
});

test('after kill -9 in a model call, the same command finishes the run, with the lost call charged', () =>
  withModel([search(), { text: 'Lost.', delayMs: 100_000 }, 'Found.'], async (model) => {
    const id = randomUUID();
    const args = ['run', 'Why?', ...BILLING, '--id', id, '--json'];
    const first = start(args, { model });
    await until(() => model.requests.length === 2);
    first.child.kill('SIGKILL');
    const { code, json } = await loopfuse(args, { model });
    expect(json).toMatchObject({ id, status: 'answered', text: 'Found.', turns: 2, toolCalls: 1 });
    expect(json.spend.unconfirmedUsd).toBeGreaterThan(0.08);
    expect(json.spend.usd).toBeGreaterThan(model.billedUsd);

    expect((await loopfuse(args, { model })).json).toEqual(json);
    const other = await loopfuse(args.with(1, 'Something else.'), { model });
    expect([code, other.code, model.requests.length]).toEqual([0, 2, 3]);
    expect(other.stderr).toContain('belongs to a run with another task');
  }));

slowTest('a promise that a tool forgets does not end the worker', () =>
  withModel([call('t'), { text: 'Done.', delayMs: 200 }], async (model) => {
    const tool = `{ description: 'T.', input: z.object({}), run: () => void Promise.reject(new Error('Stray.')) }`;
    const cwd = project({
      'a.mjs': `import { z } from 'zod'; export default { name: 'a', model: 'claude-sonnet-5-6', tools: { t: ${tool} } };`,
    });
    expect(await loopfuse(['run', 'Go.', '--agent', 'a.mjs'], { model, cwd })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('nothing handled it'),
    });
  }),
);

test('Ctrl-C cancels the run and closes the call', () =>
  withModel([{ text: 'Slow.', delayMs: 100_000 }], async (model) => {
    const { child, done } = start(['run', 'Why?', ...BILLING, '--json'], { model });
    await until(() => model.requests.length === 1);
    child.kill('SIGINT');
    const { code, json } = await done;
    expect([code, json.status, model.requests[0].abortedAt]).toEqual([4, 'cancelled', expect.any(Number)]);
    expect(json.spend.usd).toBeGreaterThan(model.billedUsd);
  }));

test('submit, wait, worker and show work together, and say when no worker serves the agent', () =>
  withModel([{ error: { status: 401 } }], async (model) => {
    const cwd = project({
      'a.js': `module.exports = [{ name: 'one', model: 'claude-sonnet-5-6' }, { name: 'two', model: 'claude-sonnet-5-6' }];`,
    });
    const submitted = await loopfuse(['submit', 'two', 'Go.']);
    const id = submitted.stdout.trim();
    expect(submitted.stderr).toContain('No worker is serving agent "two"');
    const waiting = start(['wait', id]);
    await until(() => waiting.output.stderr.includes('No worker is serving agent "two"'));

    const worker = start(['worker', '--agent', 'a.js'], { model, cwd });
    expect(await waiting.done).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('Failed: auth.'),
    });
    worker.child.kill('SIGTERM');
    const { code, stdout } = await worker.done;
    const steps = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ msg }) => msg === 'step');
    expect([code, steps.map(({ decision }) => decision), steps[0].error_class]).toEqual([
      0,
      ['escalate', 'stop'],
      'auth',
    ]);
    expect((await loopfuse(['show', id, '--json'])).json).toMatchObject({
      id,
      agent: 'two',
      status: 'failed',
      reason: 'auth',
    });
  }));

describe('bad input gets one line, exit 2 and no request', () => {
  const files = {
    'syntax.ts': 'export default {',
    'throws.js': 'throw new Error("No DATABASE_URL")',
    'empty.mjs': 'export const other = 1;',
    'typo.mjs': "export default { name: 'a', model: 'claude-sonnet-5-6', instruction: 'Help.' };",
    'imports.ts': 'import x from "not-installed"; export default x;',
  };
  test.each([
    [['run', 'Go.'], 'put yours in ANTHROPIC_API_KEY', { env: { ANTHROPIC_API_KEY: '' } }],
    [['run', 'Go.', '--model', 'claude-sonnet-5.6'], 'Did you mean "claude-sonnet-5-6"?'],
    [['run', 'Go.', '--agent', 'missing.ts'], 'There is no agent file at'],
    [['run', 'Go.', '--agent', 'syntax.ts'], 'Cannot load syntax.ts'],
    [['run', 'Go.', '--agent', 'throws.js'], 'No DATABASE_URL'],
    [['run', 'Go.', '--agent', 'empty.mjs'], 'exports no agent'],
    [['run', 'Go.', '--agent', 'imports.ts'], "Cannot find module 'not-installed'"],
    [['run', 'Go.', '--agent', 'typo.mjs'], 'no option "instruction" (did you mean "instructions"?)'],
    [['run', 'agent.ts'], 'looks like an agent file'],
    [['run', 'What', 'now?'], 'in quotes'],
    [['list', '--agent', 'a.ts'], 'not its file'],
    [['show', 'nope'], ': npx loopfuse list shows', { env: { npm_lifecycle_script: "'loopfuse'" } }],
    [['run', ' \n'], 'The task is blank'],
    [['submit', 'a', '-'], 'over the limit of 1024 KB', { input: 'x'.repeat(20e6) }],
    [['submit', 'a', '-'], 'save it as UTF-8', { input: Buffer.from('\ufeffGo.', 'utf16le') }],
    [['run', 'Go.', '--max-usd', '0'], 'above zero'],
    [['run', 'Go.', '--max-usd', '-1'], 'above zero'],
    [['run', 'Go.', '--max-usd', '0,50'], 'no commas'],
    [['run', 'Go.', '--max-usd', 'bash.50'], 'your shell has expanded'],
    [['run', 'Go.', '--max-turns', 'many'], 'whole number'],
    [['run', 'Go.', '--max-time', '60'], 'with one unit'],
    [['submit', 'a', 'Go.', '--id', 'a~1'], 'Cannot use that id'],
    [['show', 'nope'], 'There is no run "nope"'],
    [['wait', "no'pe"], `There is no run "no'pe"`],
    [['show', 'x'], 'Cannot use namespace "nope"', { env: { TEMPORAL_NAMESPACE: 'nope' } }],
    [['run', 'Go.'], 'Cannot use namespace "nope"', { env: { TEMPORAL_NAMESPACE: 'nope' } }],
  ])('%j: %s', (args, message, options = {}) =>
    withModel(['Hi.'], async (model) => {
      const { code, stdout, stderr } = await loopfuse(args, { model, cwd: project(files), ...options });
      expect(stderr).toContain(message);
      expect([code, stdout, stderr.trim().split('\n').length, model.requests]).toEqual([2, '', 1, []]);
    }),
  );

  test('an unreachable server', async () => {
    const address = await withModel([], (model) => new URL(model.url).host);
    const { code, stderr } = await loopfuse(['show', 'x'], { env: { TEMPORAL_ADDRESS: address } });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^Cannot reach Temporal at [^\n]+\n$/)]);
  });
});
