import { loopfuse, project, start, withModel } from '../support/cli';
import { call, client, until } from '../support/harness';

const cwd = project({
  'a.js': `const { z } = require('zod');
    console.log('loading');
    process.emitWarning('careful');
    function run() {
      console.log('two\\nlines');
      process.stderr.write(Buffer.from('bytes'));
      Promise.reject(new Error('forgotten'));
      return 'ok';
    }
    const talk = { description: 'Talks.', input: z.object({}), effect: 'read', run };
    module.exports = { name: 'talker', model: 'claude-sonnet-5-6', tools: { talk } };`,
  'throws.js': `setImmediate(() => { throw new Error('early'); });
    module.exports = { name: 'thrower', model: 'claude-sonnet-5-6' };`,
});

const linesOf = ({ stdout, stderr }) =>
  (stdout + stderr)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const line = (level, text, more) =>
  expect.objectContaining({ level, msg: expect.stringContaining(text), ...more });

test('with --json every line is JSON, and SIGTERM is logged as draining', () =>
  withModel([call('talk'), 'Done.'], async (model) => {
    const worker = start(['worker', '--agent', 'a.js', '--json'], { model, cwd });
    await until(() => worker.output.stdout.includes('Serving'))
      .then(() => client.run('talker', 'Go.'))
      .finally(() => worker.child.kill('SIGTERM'));
    const ended = await worker.done;
    expect(ended.code).toBe(0);
    expect(linesOf(ended)).toEqual(
      expect.arrayContaining([
        line('info', 'loading', { stream: 'stdout' }),
        line('warn', 'careful'),
        line('info', 'two\nlines'),
        line('warn', 'bytes', { stream: 'stderr' }),
        line('warn', 'A promise was rejected'),
        line('info', 'step'),
        line('info', 'Draining', { draining: true, signal: 'SIGTERM' }),
      ]),
    );
  }));

test.each([
  ['missing.js', 2, 'There is no agent file'],
  ['throws.js', 1, 'early'],
])('with --json a worker that cannot start on %s says why in JSON', (file, code, why) =>
  withModel(['Done.'], async (model) => {
    const ended = await loopfuse(['worker', '--agent', file, '--json'], { model, cwd });
    expect([ended.code, linesOf(ended)]).toEqual([code, [line('error', why)]]);
  }),
);
