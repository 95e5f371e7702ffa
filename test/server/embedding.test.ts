import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { taskService } from '../../examples/http-service';
import { loopfuse, project, withModel } from '../support/cli';
import { call, client, ROOT, serving, tool } from '../support/harness';

const JITI = { bin: join(ROOT, 'node_modules/.bin/jiti') };

test('the HTTP service takes a task and streams its progress', () =>
  serving({ script: [call('look'), 'Done.'], tools: { look: tool() } }, async ({ agent }) => {
    const server = taskService(client, agent.name).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const at = (path, options) => fetch(`http://127.0.0.1:${server.address().port}${path}`, options);
    const started = await at('/runs', { method: 'POST', body: 'Go.' });
    const events = await (await at(started.headers.get('location'))).text();
    const refused = await at('/runs', { method: 'POST', body: ' ' });
    server.close().closeAllConnections();
    expect(events.match(/^event: \w+/gm)).toEqual([...Array(4).fill('event: step'), 'event: report']);
    expect([events, refused.status]).toEqual([expect.stringContaining('"text":"Done."'), 400]);
  }));

test("an agent runs as a child of the user's own workflow, and its stop is a value there", () =>
  withModel(['An extra seat.', { stopReason: 'refusal' }], async (model) => {
    const { stdout } = await loopfuse(['test/support/own-worker.ts'], { ...JITI, model });
    expect(stdout.match(/^reply: .*/gm)).toEqual([
      'reply: An extra seat.',
      'reply: A colleague will get back to you.',
    ]);
  }));

test.each([
  [{ namespace: 'nope' }, 'Cannot use namespace "nope"'],
  [{ temporal: { workflowBundle: { codePath: 'missing.js' } } }, "open 'missing.js'"],
])('createWorker with %j names the cause, and lets the process end', (options, message) =>
  withModel([], async (model) => {
    const settings = JSON.stringify({ agents: { name: 'a', model: 'claude-sonnet-5-6' }, ...options });
    const cwd = project({
      'main.js': `require('loopfuse/worker').createWorker(${settings}).catch((error) => console.log(error.message));`,
    });
    const { code, stdout, stderr } = await loopfuse([], { bin: 'main.js', cwd, model });
    expect([code, stdout, stderr]).toEqual([0, expect.stringContaining(message), '']);
  }),
);

const command = (...args) => `process.argv.push(...${JSON.stringify(args)}); require('./dist/cli/main.js')`;

test.each([
  ['loopfuse/guards', "console.log(Object.keys(require('loopfuse/guards')))", 'newBudget'],
  ['--help', command('--help'), 'Usage: loopfuse'],
  ['audit', command('audit', 'test/releases/0.1.0/exports.json.gz'), '17 runs'],
])('%s loads nothing of Temporal', (_, code, output) => {
  const count = "Object.keys(require.cache).filter((file) => file.includes('@temporalio')).length";
  const script = `process.on('exit', () => console.log('loaded', ${count})); ${code}`;
  const printed = execFileSync(process.execPath, ['-e', script], { cwd: ROOT, encoding: 'utf8' });
  expect(printed).toContain(output);
  expect(printed).toMatch(/loaded 0\n$/);
});
