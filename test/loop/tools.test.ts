import { z } from 'zod';
import { noResults, ToolFailure } from '../../src/agent/define';
import { sleep, until } from '../support/basics';
import { call, resultsIn, run, tool } from '../support/in-process';

const reset = () => Object.assign(new Error('Connection reset.'), { code: 'ECONNRESET' });
const calls = (...names) => ({ calls: names.map((name, n) => ({ name, input: { n } })) });

test('every result opens with its status', async () => {
  const tools = {
    found: tool(() => [{ id: 1 }]),
    none: tool(() => noResults('No orders.')),
    broken: tool(() =>
      Promise.reject(
        new ToolFailure('No such customer.', { errorClass: 'validation', advice: 'Ask for the email.' }),
      ),
    ),
  };
  const { requests } = await run({ script: [calls('found', 'none', 'broken', 'missing'), 'Done.'], tools });
  expect(resultsIn(requests[1])).toEqual([
    'ok\n[{"id":1}]',
    'no_results\nNo orders.\nThis is final, not an error: the same call will find nothing again.',
    'error: validation\nNo such customer.\nNext: Ask for the email.',
    expect.stringMatching(/^error: validation\nThere is no such tool. The tools are: broken, found, none./),
  ]);
  expect(requests[1].body.messages[2].content.map((block) => block.is_error)).toEqual([
    undefined,
    undefined,
    true,
    true,
  ]);
});

test('invalid arguments go straight back to the model, and valid ones arrive parsed', async () => {
  const look = tool(undefined, {
    input: z.object({ email: z.email(), page: z.number().default(1) }),
    retries: { validation: 3 },
  });
  const { report, requests } = await run({
    script: [call('look', { email: 7 }), call('look', { email: 'a@example.com' }), 'Done.'],
    tools: { look },
  });
  expect(resultsIn(requests[1])[0]).toMatch(
    /^error: validation\nInvalid arguments.*expected string.*at email/s,
  );
  expect(look.runs.map(({ input }) => input)).toEqual([{ email: 'a@example.com', page: 1 }]);
  expect(report.toolCalls).toBe(1);
});

test('neighbouring reads run together, and everything else in order', async () => {
  const events = [];
  const traced = (effect, together) =>
    tool(
      async ({ n }) => {
        events.push(`start ${n}`);
        await (together ? until(() => events.includes('start 0') && events.includes('start 1')) : sleep(10));
        events.push(`end ${n}`);
      },
      { effect },
    );
  const tools = { read: traced('read', true), write: traced('write') };
  await run({ script: [calls('read', 'read', 'write', 'write', 'read'), 'Done.'], tools });
  expect(events.slice(0, 2).sort()).toEqual(['start 0', 'start 1']);
  expect(events.slice(4)).toEqual(['start 2', 'end 2', 'start 3', 'end 3', 'start 4', 'end 4']);
});

test('a write is the default, and after a dropped connection it is not retried but reported as unknown', async () => {
  const charge = tool(() => Promise.reject(reset()), { effect: undefined });
  const { requests } = await run({ script: [call('charge'), 'Unsure.'], tools: { charge } });
  expect(charge.runs).toHaveLength(1);
  expect(resultsIn(requests[1])[0]).toContain('may have had its effect');
});

test('a write is retried when it says that nothing happened', async () => {
  const charge = tool(
    (_, __, n) =>
      n === 1
        ? Promise.reject(new ToolFailure('Busy.', { cause: reset(), nothingHappened: true }))
        : 'charged',
    { effect: 'write' },
  );
  const { requests } = await run({ script: [call('charge'), 'Done.'], tools: { charge } });
  expect([charge.runs.length, resultsIn(requests[1])]).toEqual([2, ['ok\ncharged']]);
});

test('an idempotent call keeps its key through retries and an unknown outcome, and gets a new one after success', async () => {
  const put = tool((_, __, n) => (n <= 2 ? Promise.reject(reset()) : `version ${n}`), {
    effect: 'idempotent',
    retries: { transient: 1 },
  });
  await run({ script: [call('put'), call('put'), call('put'), 'Done.'], tools: { put } });
  const [first, ...rest] = put.runs.map(({ idempotencyKey }) => idempotencyKey);
  expect(rest.map((key) => key === first)).toEqual([true, true, false]);
});

test('a once call is refused when repeated, even with an argument that the schema drops', async () => {
  const refund = tool(undefined, { effect: 'once', input: z.object({ order: z.string() }) });
  const twice = {
    calls: [
      { name: 'refund', input: { order: 'A' } },
      { name: 'refund', input: { order: 'A' } },
    ],
  };
  const { requests } = await run({
    script: [twice, call('refund', { order: 'A', please: true }), call('refund', { order: 'B' }), 'Done.'],
    tools: { refund },
  });
  expect(refund.runs.map(({ input }) => input.order)).toEqual(['A', 'B']);
  expect(resultsIn(requests[2])[0]).toContain('may be made only once');
});

test.each([
  [new Error('A bug after the refund.'), 1],
  [new ToolFailure('Declined.', { nothingHappened: true }), 2],
])('after %p, a once call has run %i times in two tries', async (error, count) => {
  const refund = tool(() => Promise.reject(error), { effect: 'once' });
  await run({ script: [call('refund'), call('refund'), 'Done.'], tools: { refund } });
  expect(refund.runs).toHaveLength(count);
});

test('a write that ignores its timeout starts once, and its late result is dropped', async () => {
  let finish;
  const slow = tool(() => new Promise((resolve) => (finish = resolve)), {
    effect: 'write',
    timeout: '300ms',
  });
  const { requests } = await run({
    script: [call('slow'), call('other'), 'Done.'],
    tools: { slow, other: tool(() => (finish('late'), sleep(10))) },
  });
  expect(slow.runs.map(({ signal }) => signal.aborted)).toEqual([true]);
  expect(resultsIn(requests[1])[0]).toMatch(
    /^error: transient\nTimed out after 0.3 s.\nNext: The outcome is unknown/,
  );
  expect(JSON.stringify(requests[2].body)).not.toContain('late');
});

test('results are cut one by one and for the turn, and small ones stay whole', async () => {
  const tools = {
    huge: tool(() => 'h'.repeat(10e6), { effect: 'write' }),
    big: tool(() => 'b'.repeat(32_000)),
    small: tool(() => 'tiny'),
  };
  const { requests } = await run({
    script: [calls('huge'), calls('small', ...Array(20).fill('big')), 'Done.'],
    tools,
    limits: { usd: 5 },
  });
  const [huge] = resultsIn(requests[1]);
  expect([tools.huge.runs.length, huge.length <= 32 * 1024 + 3]).toEqual([1, true]);
  expect(huge).toMatch(/99\d{5} of 10000000 characters left out/);
  const [small, ...big] = resultsIn(requests[2]);
  expect(small).toBe('ok\ntiny');
  expect(big.join('').length).toBeLessThanOrEqual(256 * 1024 + 60);
  expect(big.every((text) => text.includes('left out'))).toBe(true);
});
