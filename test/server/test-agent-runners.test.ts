// testAgent as a user's project meets it: the built package, under each test runner.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/basics';
import { loopfuse, project } from '../support/cli';

/** Ends with a wait of a day, so a real timer that was left behind would keep the process alive. */
const CASE = `test('refunds', async () => {
  const tool = (options) => defineTool({ description: 'A tool.', input: z.object({}), run: () => 'done', ...options });
  const agent = defineAgent({ name: 'a', model: 'claude-sonnet-5-6', tools: { find: tool(), refund: tool({ approval: true }) } });
  const script = [{ error: { status: 529 } }, { calls: [{ name: 'find' }, { name: 'refund' }] }, 'Done.'];
  const { report, calls } = await testAgent(agent, { task: 'Go.', script });
  assert.equal(report.text + calls.map(({ name }) => name), 'Done.find');
});`;

const IMPORTS = {
  assert: 'node:assert',
  '{ defineAgent, defineTool }': 'loopfuse',
  '{ testAgent }': 'loopfuse/testing',
  '{ z }': 'zod',
};

function files(prefix, more = {}, setUp = '') {
  const imports = Object.entries({ ...IMPORTS, ...more });
  const text = (line) => [...imports.map(line), setUp, CASE].join('\n');
  return {
    [`${prefix}.test.mjs`]: text(([names, from]) => `import ${names} from '${from}';`),
    [`${prefix}.test.cjs`]: text(([names, from]) => `const ${names} = require('${from}');`),
  };
}

const bin = (path) => join(ROOT, 'node_modules', path);

test('testAgent passes in silence under Jest, Vitest and node:test, as ESM and CommonJS', async () => {
  const cwd = project({
    'package.json': '{}',
    'jest.config.json': JSON.stringify({ testRegex: 'jest.test', transform: {}, testTimeout: 60_000 }),
    ...files('jest'),
    ...files('vitest', {}, 'vi.useFakeTimers();'),
    ...files('node', { '{ test }': 'node:test' }),
  });
  const env = { LOOPFUSE_HOME: join(cwd, 'home'), NO_COLOR: '1', FORCE_COLOR: undefined };
  // Neither runner is told to force an exit, and each is quiet but for its JSON.
  const node = (first, ...args) => loopfuse(args, { bin: first, cwd, env });
  const [jest, vitest, ...plain] = await Promise.all([
    node(
      '--experimental-vm-modules',
      '--disable-warning=ExperimentalWarning',
      bin('jest/bin/jest.js'),
      '--runInBand',
      '--json',
    ),
    node(
      bin('vitest/vitest.mjs'),
      'run',
      'vitest.test',
      '--globals',
      '--testTimeout=60000',
      '--reporter=json',
    ),
    ...['mjs', 'cjs'].map((type) => node('--test-reporter=dot', `node.test.${type}`)),
  ]);

  for (const { code, json } of [jest, vitest]) expect([code, json.numPassedTests]).toEqual([0, 2]);
  const jestsOwn = /^(PASS |Test Suites:|Tests:|Snapshots:|Time:|Ran all|$)/;
  expect([jest.stderr.split('\n').filter((line) => !jestsOwn.test(line)), vitest.stderr]).toEqual([[], '']);
  expect(plain.map(({ code, stdout, stderr }) => [code, stdout + stderr])).toEqual(Array(2).fill([0, '.\n']));
  expect(existsSync(env.LOOPFUSE_HOME)).toBe(false);
});

test('the example of a test passes', async () => {
  const { code, stdout } = await loopfuse(['examples/support.test.ts'], { bin: bin('.bin/jiti') });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/pass 1\b/)]);
});
