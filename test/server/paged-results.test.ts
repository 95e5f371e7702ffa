import { randomUUID } from 'node:crypto';
import { project, start, withModel } from '../support/cli';
import { call, rawHistory, until } from '../support/harness';
import { inputIn, lastResults, logOf, pageText } from '../support/paging';

test('after kill -9, another worker searches and reads the 5 MB result of a call that is not repeated', () => {
  const log = logOf(5 * 1024 * 1024 - 100);
  const at = log.indexOf('line 70000 ');
  let id;
  const script = ({ request, turn, call: n }) => {
    const [result] = lastResults(request);
    if (turn === 1) return call('log');
    if (n === 2) return { text: 'Reading.', fault: 'stall' };
    id ??= inputIn(result).id;
    if (turn === 2) return call('read_result', { id, search: 'LINE 70000 ' });
    if (turn === 3) return call('read_result', { id, offset: /Match at offset (\d+)/.exec(result)[1] });
    return pageText(result).slice(0, 1000);
  };
  return withModel(script, async (model) => {
    const cwd = project({
      'app.log': log,
      'a.js': `const run = () => require('node:fs').readFileSync('app.log', 'utf8');
        const log = { description: 'Gives the log.', input: require('zod').z.object({}), effect: 'once', run };
        const context = { pageResults: true };
        module.exports = { name: 'reader', model: 'claude-sonnet-5-6', limits: { usd: 5 }, context, tools: { log } };`,
    });
    const job = randomUUID();
    const run = () => start(['run', 'Go.', '--agent', 'a.js', '--id', job, '--json'], { model, cwd });
    const first = run();
    await until(() => model.requests.length === 2).finally(() => (first.child.kill('SIGKILL'), first.done));

    const { json } = await run().done;
    expect(json).toMatchObject({ status: 'answered', text: log.slice(at, at + 1000), toolCalls: 3 });
    expect((await rawHistory(job)).length).toBeLessThan(500_000);
  });
});
