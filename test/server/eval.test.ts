import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, endless, scratch } from '../support/basics';
import { loopfuse, withModel } from '../support/cli';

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
    expect(await loopfuse(['eval', file, ...agent('before')], { model })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('stopped, not answered'),
    });
    const mended = await loopfuse(['eval', file, ...agent('after'), '--repeat', '2', '--json'], { model });
    expect(mended).toMatchObject({ code: 0, json: { passRate: 1, cases: [{ turns: 2, toolCalls: 1 }] } });
  }));

test('eval fails when turns rise above the baseline, or the answer lacks its text', () =>
  withModel(['A-1001', search, 'A-1002'], async (model) => {
    const baseline = join(scratch(), 'baseline.json');
    const args = [
      'eval',
      caseFile({ name: 'ada', task: 'Go.', expect: { contains: 'A-1001' } }),
      ...agent('after'),
      '--json',
    ];
    expect((await loopfuse([...args, '--save-baseline', baseline], { model })).code).toBe(0);
    const { code, json } = await loopfuse([...args, '--baseline', baseline], { model });
    expect([code, json.cases[0].problems]).toEqual([
      1,
      ['the answer lacks "A-1001"', 'turns rose from 1 to 2', 'tool calls rose from 0 to 1'],
    ]);
  }));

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

test('a misspelt expectation is refused, not ignored', async () => {
  const { code, stderr } = await loopfuse([
    'eval',
    caseFile({ task: 'Go.', expect: { maxTurn: 2 } }),
    ...agent('after'),
  ]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('there is no option "expect.maxTurn"')]);
});
