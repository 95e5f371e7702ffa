import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, endless, scratch } from '../support/basics';
import { loopfuse, project, withModel } from '../support/cli';
import { slowTest } from '../support/slow';

const search = call('search_orders', { email: 'ada@example.com' });
const agent = (name) => ['--agent', `examples/vague-search/${name}.ts`];
const caseFile = (content) => join(scratch({ 'case.json': `\ufeff${JSON.stringify(content)}` }), 'case.json');

/** Searches until a result says that it is complete. */
const thorough = ({ request }) =>
  JSON.stringify(request.messages.at(-1)).includes('complete') ? 'A-1001 and A-1002.' : search;

test('a run stuck on "more results may be available" is diagnosed, and becomes a case that the mended agent passes', () =>
  withModel(thorough, async (model) => {
    const stuck = (
      await loopfuse(['run', "List ada@example.com's orders.", ...agent('before'), '--json'], { model })
    ).json;
    expect(stuck).toMatchObject({ reason: 'loop', diagnosis: { cause: 'no_clear_finish', turns: [1, 2] } });

    const { version, id, report, ...request } = (await loopfuse(['export', stuck.id])).json;
    expect(report).toEqual(stuck);
    await expect(model.client().messages.create({ ...request, max_tokens: 100 })).resolves.toBeDefined();

    const file = join(scratch(), 'case.json');
    writeFileSync(file, (await loopfuse(['export', stuck.id, '--case'])).stdout);
    const models = ['openai:gpt-5.6', 'claude-sonnet-5-6'];
    const env = { OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: model.apiKey };
    const flags = [...agent('after'), '--repeat', '2', '--max-usd', '2', '--model', models.join(), '--json'];
    const [before, asked] = [model.billedUsd, model.requests.length];
    const mended = await loopfuse(['eval', file, ...flags], { model, env });
    const cases = models.map((model) => ({ model, turns: 2, toolCalls: 1 }));
    expect(mended).toMatchObject({ code: 0, json: { passRate: 1, cases } });
    expect(model.requests.slice(asked).filter(({ body }) => body.model === 'gpt-5.6')).toHaveLength(4);
    expect(mended.json.usdPerFinished).toBeCloseTo((model.billedUsd - before) / 4, 8);
  }));

const DESK = `
  const { appendFileSync } = require('node:fs');
  const { z } = require('zod');
  const run = ({ order }) => (appendFileSync('refunds', order + '\\n'), 'Refunded $12.');
  module.exports = {
    name: 'desk',
    model: 'claude-sonnet-5-6',
    instructions: 'Refund.',
    tools: { refund: { description: 'Refund.', input: z.object({ order: z.string() }), effect: 'once', run } },
  };`;

/** Refunds, and answers with what it was told. */
const refunding = ({ request: { messages } }) =>
  messages.length === 1 ? call('refund', { order: 'A-1' }) : JSON.stringify(messages.at(-1).content);

slowTest(
  'an eval of a run that refunded an order makes no second refund, nor does a case without a recording',
  () =>
    withModel(refunding, async (model) => {
      const cwd = project({ 'desk.js': DESK });
      const cli = (...args) => loopfuse(args, { model, cwd });
      const read = (file) => readFileSync(join(cwd, file), 'utf8');
      const { id } = (await cli('run', 'Refund A-1.', '--agent', 'desk.js', '--json')).json;
      const recorded = (await cli('export', id, '--case')).json;
      const cases = [
        { ...recorded, expect: { contains: 'Refunded $12.', calls: ['refund'], never: ['refnud'] } },
        { name: 'old', agent: 'desk', task: 'Refund A-1.', expect: { contains: 'Refunded' } },
      ];
      const baseline = caseFile({ cases: [{ name: 'old', passRate: 1, turns: 1, toolCalls: 1 }] });
      const files = ['--baseline', baseline, '--save-baseline', 'new.json', '--junit', 'out/junit.xml'];
      const { code, json, stderr } = await cli(
        'eval',
        caseFile(cases),
        '--agent',
        'desk.js',
        '--json',
        ...files,
      );

      expect(read('refunds')).toBe('A-1\n');
      expect([code, json.cases.map(({ problems }) => problems)]).toEqual([
        1,
        [[], ['the answer lacks "Refunded"', 'turns rose from 1 to 2']],
      ]);
      expect(stderr).toMatch(/"refnud".*\[2\/2\].*--live-tools/s);
      expect(JSON.parse(read('new.json'))).toEqual(json);
      expect(read('out/junit.xml')).toContain('tests="2" failures="1"');
    }),
);

test('eval never passes its total budget, and a run that it cut short is no pass', () =>
  withModel(endless('search_orders', { outputTokens: 5000 }), async (model) => {
    const file = caseFile([{ task: 'Go.', expect: { status: 'stopped' } }]);
    const { code, stdout } = await loopfuse(
      ['eval', file, ...agent('after'), '--repeat', '5', '--max-usd', '0.1'],
      { model },
    );
    expect([code, stdout]).toEqual([1, expect.stringContaining('the total budget of $0.10 ran out')]);
    expect(model.billedUsd).toBeLessThanOrEqual(0.1);
  }));
