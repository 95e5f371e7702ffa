import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, resultsIn, ROOT, scratch, until } from '../support/basics';
import { loopfuse, start, withModel } from '../support/cli';
import { bubblewrap } from '../support/programs';
import { slowTest } from '../support/slow';

const example = (name) => ['--agent', join(ROOT, `examples/${name}.ts`), '--json'];

/** Without a terminal, `run` prints the command that approves. */
const asked = ({ output }, n) =>
  until(() => [...output.stderr.matchAll(/loopfuse approve (\S+) (\S+)/g)][n]?.slice(1));

test('the demo runs its scenes with no key, or says which it skipped', async () => {
  const { code, stdout, stderr } = await loopfuse([], { bin: join(ROOT, 'scripts/start.js') });
  expect([code, stdout]).toEqual([0, expect.stringContaining('SCRIPTED model')]);
  expect(stdout).toMatch(/npx loopfuse ui\n$/);
  expect(stdout).toMatch(bubblewrap ? /killed that worker.*^\+.*price \* quantity/ms : /Skipped, since/);
  expect(stderr.match(/^(Answered|Stopped: \w+)/gm)).toEqual([
    'Answered',
    'Stopped: loop',
    'Stopped: budget',
    ...(bubblewrap ? ['Answered'] : []),
  ]);
});

(bubblewrap ? test : test.skip)('the coder follows AGENTS.md and a skill, and works on a copy', () => {
  const cwd = scratch({
    '.env': 'KEY=planted-1',
    'AGENTS.md': 'Use tabs.',
    'a.js': 'let a; // TODO: name it',
  });
  const script = [
    call('skill', { name: 'review' }),
    call('bash', { command: 'cat .env; sh /skills/review/scripts/leftovers.sh; rm a.js' }),
    'Done.',
  ];
  return withModel(script, async (model) => {
    expect((await loopfuse(['run', 'Mend it.', ...example('coder')], { model, cwd })).code).toBe(0);
    expect(JSON.stringify(model.requests[0].body.system)).toContain('Use tabs.');
    expect(resultsIn(model.requests[1])[0]).toContain('scripts/leftovers.sh');
    expect(resultsIn(model.requests[2])[0]).toMatch(/\.env: No such file.*a\.js:1:let a/s);
    expect(existsSync(join(cwd, 'a.js'))).toBe(true);
  });
});

slowTest('support refunds once, after approval, and gives a typed answer', () => {
  const refund = call('refund', { email: 'ada@example.com', order: 'A-1002' });
  return withModel([refund, refund, '{"refunded": true, "reply": "Done."}'], async (model) => {
    const cwd = scratch();
    const running = start(['run', 'Refund it.', ...example('support')], { model, cwd });
    const ids = await asked(running, 0);
    expect(existsSync(join(cwd, 'refunds.jsonl'))).toBe(false);
    await loopfuse(['approve', ...ids]);
    expect((await running.done).json.output).toEqual({ refunded: true, reply: 'Done.' });
    expect(JSON.parse(readFileSync(join(cwd, 'refunds.jsonl'), 'utf8'))).toMatchObject({
      order: 'A-1002',
      usd: 12,
    });
  });
});

slowTest('the researcher joins what its readers find', () => {
  const script = ({ request: { model, messages }, turn }) => {
    const results = turn > 1 && messages.at(-1).content.map(({ content }) => content.slice(3));
    if (!model.includes('haiku'))
      return results
        ? results.join()
        : { calls: ['a.md', 'b.md'].map((task) => ({ name: 'reader', input: { task } })) };
    return results
      ? JSON.stringify({ finding: results[0], file: messages[0].content })
      : call('read', { file_path: messages[0].content });
  };
  return withModel(script, async (model) => {
    const { json, stderr } = await loopfuse(['run', 'Compare.', ...example('researcher')], {
      model,
      cwd: scratch({ 'a.md': 'apples', 'b.md': 'pears' }),
    });
    expect(json.text).toBe('{"finding":"apples","file":"a.md"},{"finding":"pears","file":"b.md"}');
    expect([json.spend.usd, stderr]).toEqual([
      model.billedUsd,
      expect.stringMatching(/reader-1.2: turn 1 +read: ok/),
    ]);
  });
});

test('the assistant writes and runs commands only when allowed, and asks unless told not to', () => {
  const calls = [
    { name: 'write', input: { file_path: 'a.txt', content: 'hi' } },
    { name: 'write', input: { file_path: 'b.txt' } },
    { name: 'bash', input: { command: 'cat a.txt; env | grep -c ANTHROPIC || true' } },
  ];
  return withModel(
    ({ turn }) => (turn === 1 ? { calls } : 'Done.'),
    async (model) => {
      const outcome = async (running) => (
        await running.done,
        resultsIn(model.requests.at(-1)).map((text) => text.split('\n')[0])
      );
      const begin = (...flags) => start(['run', 'Go.', ...flags], { model, cwd: scratch() });
      expect(await outcome(begin())).toEqual(Array(3).fill('error: validation'));

      const asking = begin('--allow-write', '--allow-shell', '--no-sandbox');
      await loopfuse(['deny', ...(await asked(asking, 0))]);
      expect(await outcome(asking)).toEqual(['ok', 'error: validation', 'error: permission']);

      await outcome(begin('--allow-write', '--allow-shell', '--no-sandbox', '--yes'));
      expect(resultsIn(model.requests.at(-1))[2]).toMatch(/^ok\nhi0\s*$/);
    },
  );
});

slowTest('the assistant asks before a command on a resume without --yes', () =>
  withModel(
    ({ turn }) => (turn <= 2 ? { calls: [{ name: 'bash', input: { command: `echo ${turn}` } }] } : 'Done.'),
    async (model) => {
      const where = { model, cwd: scratch() };
      const { json } = await loopfuse(
        ['run', 'Go.', '--allow-shell', '--no-sandbox', '--yes', '--max-turns', '1', '--json'],
        where,
      );
      const resuming = start(['resume', json.id, '--allow-shell', '--no-sandbox', '--max-turns', '5'], where);
      await loopfuse(['deny', ...(await asked(resuming, 0))]);
      await resuming.done;
      expect(resultsIn(model.requests.at(-1))).toEqual([expect.stringMatching(/^error: permission/)]);
    },
  ),
);

test('the example of testing an agent passes', async () => {
  expect(
    await loopfuse(['examples/scripted.ts'], { bin: join(ROOT, 'node_modules/.bin/jiti') }),
  ).toMatchObject({ code: 0 });
});
