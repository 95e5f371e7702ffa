import { EMPTY_LEDGER } from '../../src/core/budget/ledger';
import { reminderDue } from '../../src/core/run/reminders';
import { DEFAULT_LIMITS } from '../../src/core/run/rules';
import { call, asksForSummary, endless, resultsIn, run, serving, tool } from '../support/in-process';

const REMINDER = /\[loopfuse\] You (have used|now have)[^"]*/g;
const heard = ({ body }) => JSON.stringify(body.messages).match(REMINDER) ?? [];
/** Each reminder, with the number of the first request that had it. */
const told = (requests) =>
  requests.flatMap((request, at) =>
    heard(request)
      .slice(at > 0 ? heard(requests[at - 1]).length : 0)
      .map((text) => [at + 1, text.replace('[loopfuse] ', '')]),
  );
const tools = { look: tool(({ n }) => `page ${n}`) };
/** $0.09 a turn, and a little for the prompt. */
const DEAR = { outputTokens: 6000 };

test('the model is told once at 70% and once at 90% of its turns, with a result, and the cache holds', async () => {
  const { requests, report } = await run({ script: endless('look'), tools, limits: { turns: 10 } });
  expect(report.reason).toBe('turns');
  expect(requests).toHaveLength(10);
  expect(told(requests)).toEqual([
    [8, 'You have used 70% of your turns, with 3 turns left. Do what matters most first.'],
    [10, 'You have used 90% of your turns, with 1 turn left. Finish now, and say what is not done.'],
  ]);
  expect(resultsIn(requests[7])[0]).toContain('70%');
  const sent = requests.map(({ body }) =>
    JSON.stringify(body.messages, (key, value) => (key === 'cache_control' ? undefined : value)),
  );
  for (let at = 2; at < sent.length; at++) expect(sent[at]).toContain(sent[at - 1].slice(0, -1));
});

test('it is told of its money', async () => {
  const { requests } = await run({ script: endless('look', DEAR), tools, limits: { usd: 2 } });
  expect(told(requests).map(([, text]) => text)).toEqual([
    expect.stringMatching(/70% of your money, with \$0\.5\d left/),
    expect.stringMatching(/90% of your money, with \$0\.1\d left/),
  ]);
});

test('money that is only held for a stopped call is not gone', () => {
  const held = { nano: 0.8e9, tokens: 0 };
  const state = {
    rules: { version: 3, limits: DEFAULT_LIMITS },
    ledger: { ...EMPTY_LEDGER, unconfirmed: held },
    turns: 1,
    workingMs: 0,
  };
  expect(reminderDue(state).text).toContain('70% of your money');
  expect(reminderDue({ ...state, billsDue: [{ held }] })).toBeUndefined();
});

test('it is told of its time, and only of the higher mark if it passes both at once', async () => {
  const script = [call('look', { n: 1 }, { delayMs: 92_000 }), 'Done.'];
  const { requests } = await run({ script, tools, limits: { time: '100s' } });
  expect(told(requests)).toEqual([[2, expect.stringMatching(/90% of your time, with 8 ?s left/)]]);
});

test('after a resume with a higher limit, and in a fork, it hears that it has more', () =>
  serving({ script: endless('look'), tools, limits: { turns: 10 } }, async ({ agent, client, model }) => {
    const { id } = await client.run(agent, 'Go.');
    await client.resume(id, { limits: { turns: 20 } });
    await client.wait(id);
    expect(told(model.requests).slice(2)).toEqual([
      [11, 'You now have more turns: 10 turns left. There is no need to hurry.'],
      [15, expect.stringContaining('70% of your turns, with 6 turns left')],
      [19, expect.stringContaining('90%')],
    ]);
    await client.wait(await client.fork(id, { turn: 9 }));
    expect(heard(model.requests[20]).at(-1)).toContain('You now have more turns: 10 turns left');
  }));

test('in a conversation, turns count for each message and money for all', () => {
  const script = ({ call: n }) => (n % 4 === 0 ? { text: 'Done.', ...DEAR } : call('look', { n }, DEAR));
  return serving({ script, tools, limits: { turns: 4, usd: 1.5 } }, async ({ agent, client, model }) => {
    for (const text of ['One.', 'Two.', 'Three.', 'Four.']) await client.send(agent, 'chat', text);
    const said = told(model.requests.slice(0, 14));
    const turns = expect.stringContaining('70% of your turns for this reply, with 1 turn left');
    const money = expect.stringMatching(/70% of your money.*Do not mention these figures/);
    expect(said).toEqual([
      [4, turns],
      [8, turns],
      [12, turns],
      [13, money],
    ]);
    expect(JSON.stringify(model.requests[12].body.messages.at(-1))).toContain('Four.');
  });
});

test('it is told again after a summary has replaced the reminder', async () => {
  let n = 0;
  const { requests } = await run({
    script: ({ request }) => (asksForSummary(request) ? 'Read some.' : call('look', { n: ++n })),
    tools: { look: tool(({ n }) => (n === 7 ? 'x'.repeat(12_000) : `page ${n}`)) },
    context: { compactAtTokens: 3000 },
    limits: { turns: 10 },
  });
  const after = requests[requests.findIndex(({ body }) => asksForSummary(body)) + 1];
  expect(heard(after)).toEqual([expect.stringContaining('70% of your turns, with 2 turns left')]);
});

test('a loan that is nearly spent is no limit', () => {
  const script = ({ turn }) => (turn < 6 ? call('look', { n: turn }, DEAR) : 'Done.');
  return serving({ script, tools, limits: { usd: 5 } }, async ({ agent, client, model }) => {
    await client.setPool('team', { usd: 10 });
    expect(await client.run(agent, 'Go.', { pool: 'team' })).toMatchObject({ status: 'answered' });
    expect(told(model.requests)).toEqual([]);
  });
});
