import { execFileSync } from 'node:child_process';
import { ask } from '../examples/own-loop';
import { call, endless, ROOT } from './support/basics';
import { withModel } from './support/cli';

const tools = [{ name: 'look', input_schema: { type: 'object' } }];
const asked = (script) =>
  withModel(script, async (model) => ({
    model,
    outcome: await ask(model.client(), 'Go.', tools, async (_, input) => JSON.stringify(input)),
  }));

test('a hand-written loop retries and answers', async () => {
  const { outcome } = await asked([{ error: { status: 529 } }, call('look'), 'Done.']);
  expect(outcome).toEqual({ content: [{ type: 'text', text: 'Done.' }] });
});

test('it stops a loop', async () => {
  const { outcome, model } = await asked([call('look')]);
  expect([outcome.stopped, model.requests.length]).toEqual(['look repeated 4 times after a warning', 4]);
});

test('it stays within its budget', async () => {
  const { outcome, model } = await asked(endless('look', { outputTokens: 1000 }));
  expect(outcome.stopped).toContain('of $0.50 is spent');
  expect(model.billedUsd).toBeLessThanOrEqual(0.5);
});

test.each([
  ['loopfuse/guards', "require('loopfuse/guards')"],
  ['--help', "process.argv.push('x', '--help'); require('./dist/cli/main.js')"],
  ['audit', "process.argv.push('x', 'audit', 'package.json'); require('./dist/cli/main.js')"],
])('%s loads nothing of Temporal', (_, code) => {
  const report =
    "process.on('exit', () => { process.exitCode = 0; console.log('loaded', Object.keys(require.cache).filter((f) => f.includes('@temporalio')).length) });";
  expect(
    execFileSync(process.execPath, ['-e', report + code], { cwd: ROOT, encoding: 'utf8', stdio: 'pipe' }),
  ).toMatch(/loaded 0\n$/);
});
