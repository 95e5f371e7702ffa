import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { noResults, ToolFailure } from '../../src/agent/define';
import { audit } from '../../src/audit/audit';
import { turnsOf } from '../../src/audit/turns';
import { asksForSummary, call, endless, never, resultsIn, run, serving, tool } from '../support/in-process';

const throws = (error, options) =>
  tool(() => Promise.reject(typeof error === 'function' ? error() : error), options);
const cycle =
  (...replies) =>
  ({ turn }) =>
    replies[(turn - 1) % replies.length];
const [A, B, C] = ['a', 'b', 'c'].map((key) => ({ name: 'look', input: { key } }));

/** A run whose context is compacted after each `read`. */
function compacting(reply) {
  let n = 0;
  return run({
    script: ({ request }) => (asksForSummary(request) ? 'Read it.' : reply(++n)),
    tools: { read: tool(() => 'x'.repeat(8000)), edit: tool() },
    context: { compactAtTokens: 2000 },
  });
}

describe('loops are stopped', () => {
  test.each([
    ['one call', () => call('read'), 10],
    ['a cycle', (n) => (n % 2 ? call('edit') : call('read')), 15],
  ])('%s, although every lap is compacted', async (_, reply, turns) => {
    const { report } = await compacting(reply);
    expect(report).toMatchObject({ reason: 'loop', turns });
  });

  test('one failing command gets one warning, then a stop that names it', async () => {
    const install = tool(never, { effect: 'write', timeout: 50 });
    const { report, requests, steps } = await run({
      script: [call('install', { pkg: 'x' })],
      tools: { install },
    });
    expect(report.message).toBe('install repeated 4 times after a warning');
    expect(steps.filter(({ decision }) => decision === 'warn')).toHaveLength(1);
    expect(resultsIn(requests[3])[0]).toMatch(
      /Not run: install repeated 3 times.*say what blocks you.*will be stopped/s,
    );
  });

  test.each([
    ['A, B', cycle({ calls: [A] }, { calls: [B] }), 8],
    ['A, B, C', cycle({ calls: [A] }, { calls: [B] }, { calls: [C] }), 12],
    ['one batch, reordered', cycle({ calls: [A, B, C] }, { calls: [C, A, B] }), 4],
    ['A with talk between', ({ turn }) => ({ calls: [A], text: `Try ${turn}.`, thinking: `Hmm ${turn}` }), 4],
  ])('%s', async (_, script, turns) => {
    const { report } = await run({ script, tools: { look: tool() } });
    expect(report).toMatchObject({ reason: 'loop', turns });
  });

  test.each([
    ['fresh ids', [call('send')], tool(() => ({ id: randomUUID() }), { effect: 'write' }), 4],
    ['fresh timestamps', [call('send')], throws(() => new Error(`Failed at ${new Date().toISOString()}`)), 4],
    ['an irrelevant argument', endless('send'), throws(new Error('Mailbox is full')), 3],
  ])('%s do not hide a loop, and an audit of the export agrees', async (_, script, send, turns) => {
    const { report, requests, exported } = await run({ script, tools: { send } });
    expect(report).toMatchObject({ reason: 'loop', turns });
    expect(resultsIn(requests.at(-1))[0]).toContain('the run will be stopped');
    expect(audit(turnsOf(exported))).toMatchObject({
      warnedAtTurn: turns - 1,
      stoppedAtTurn: turns,
      message: report.message,
    });
  });
});

describe('good runs finish', () => {
  const untilDone = ({ request }) =>
    JSON.stringify(request.messages.at(-1)).includes('done') ? 'Finished.' : call('status');

  test('a job whose progress rises', async () => {
    const { report } = await run({
      script: untilDone,
      tools: { status: tool((_, __, n) => (n > 12 ? 'done' : `${n * 8}%`)) },
    });
    expect(report).toMatchObject({ status: 'answered', toolCalls: 13 });
  });

  /** The report, and how long after the first poll each was made. */
  function polling(answer, poll) {
    const times = [];
    let clock;
    const status = tool((_, __, n) => (times.push(clock.now()), answer(n)), { poll });
    return serving({ script: untilDone, tools: { status } }, async ({ agent, client, world }) => {
      clock = world.clock;
      return { report: await client.run(agent, 'Go.'), times: times.map((at) => at - times[0]) };
    });
  }

  test('a polled job that stays pending, with its calls spaced', async () => {
    const { report, times } = await polling((n) => (n > 8 ? 'done' : 'pending'), {
      every: '500ms',
      for: '10m',
    });
    expect(report).toMatchObject({ status: 'answered', toolCalls: 9 });
    expect(times).toEqual(Array.from({ length: 9 }, (_, n) => n * 500));
  });

  test('but not one that is pending for longer than its poll allows', async () => {
    const { report, times } = await polling(() => 'pending', { every: '300ms', for: '3s' });
    expect(report).toMatchObject({ reason: 'loop', diagnosis: { cause: 'no_clear_finish' } });
    expect(times.at(-1)).toBeGreaterThanOrEqual(3000);
  });

  test('batch work over 30 files', async () => {
    const script = ({ turn }) =>
      turn > 30
        ? 'Moved.'
        : { calls: ['search', 'move', 'edit'].map((name) => ({ name, input: { file: turn } })) };
    const tools = {
      search: tool(() => '1 match'),
      move: tool(undefined, { effect: 'write' }),
      edit: tool(undefined, { effect: 'write' }),
    };
    expect((await run({ script, tools })).report).toMatchObject({ status: 'answered', toolCalls: 90 });
  });

  test('ten real fixes, with the same test failing between them', async () => {
    const script = ({ turn }) =>
      turn > 20 ? 'Fixed.' : turn % 2 ? call('edit', { turn }) : call('run_tests');
    const tools = {
      edit: tool(undefined, { effect: 'write' }),
      run_tests: throws(new Error('1 test failed')),
    };
    const { report, steps } = await run({ script, tools });
    expect(report.status).toBe('answered');
    expect(steps.filter(({ decision }) => decision === 'warn')).toEqual([]);
  });

  test('re-reading after a compaction', async () => {
    const { report, steps } = await compacting((n) =>
      n > 16 ? 'Done.' : n % 2 ? call('read') : call('edit', { n }),
    );
    expect(report).toMatchObject({ status: 'answered', toolCalls: 16 });
    expect(steps.filter(({ message }) => /compacted/.test(message)).length).toBeGreaterThan(4);
  });

  test('pages that differ only in old dates, and an audit of the export agrees', async () => {
    const { report, exported } = await run({
      script: ({ turn }) => (turn > 8 ? 'Read.' : call('next_page')),
      tools: { next_page: tool((_, __, n) => `2019-03-04T10:00:0${n}Z backup made`) },
    });
    expect(report).toMatchObject({ status: 'answered', toolCalls: 8 });
    expect(audit(turnsOf(exported)).warnedAtTurn).toBeNull();
  });
});

describe('a status that never moves', () => {
  test.each([
    ['a sleep that really waits', 'sleep', 2000, 32],
    ['a sleep that comes back at once', 'sleep', 0, 8],
    ['a tool that is only slow', 'build', 2000, 8],
  ])('is polled between calls of %s, and an audit of the export agrees', (_, name, ms, turns) => {
    let clock;
    const tools = { [name]: tool(() => clock.sleepHeld(ms)), status: tool(() => 'pending') };
    return serving({ script: cycle(call(name), call('status')), tools }, async ({ agent, client, world }) => {
      clock = world.clock;
      const report = await client.run(agent, 'Go.');
      expect(report).toMatchObject({ reason: 'loop', turns });
      expect(audit(turnsOf(await client.export(report.id))).stoppedAtTurn).toBe(turns);
    });
  });

  test('would be excused by a real sleep, although virtual time stands still for it', async () => {
    const sleep = tool(() => setTimeout(1000));
    const script = [call('sleep'), 'Done.'];
    const { exported } = await run({ script, tools: { sleep } });
    expect(exported.timing.waits).toHaveLength(1);
  });
});

describe('a stop is diagnosed', () => {
  const big = 'x'.repeat(30_000);
  test.each([
    [
      'no_clear_finish',
      [call('t')],
      tool(() => 'More results may be available.', { effect: 'write' }),
      'noResults()',
    ],
    ['unclear_error', endless('t'), throws(new Error('Something went wrong')), 'advice'],
    [
      'malformed_arguments',
      endless('t'),
      tool(undefined, { input: z.object({ id: z.string() }) }),
      'strict: true',
    ],
    [
      'permanent_error',
      [call('t')],
      throws(new ToolFailure('Bad token', { errorClass: 'auth' })),
      'credentials',
    ],
    ['stacked_retries', [call('t')], throws(new Error('Gave up after 5 attempts')), 'Turn off the retries'],
    ['repeated_side_effect', [call('t')], tool(() => 'sent', { effect: 'write' }), "effect: 'once'"],
    ['result_too_large', [call('t')], tool(() => big + big), 'filter'],
    ['no_finish_line', endless('t'), tool(() => noResults()), 'when the task is done'],
  ])('as %s', async (cause, script, t, fix) => {
    const { report } = await run({ script, tools: { t } });
    expect(report.diagnosis).toMatchObject({
      cause,
      turns: expect.arrayContaining([1, 2]),
      fix: expect.stringContaining(fix),
    });
  });

  test('as long_context', async () => {
    const { report } = await run({
      script: endless('t'),
      tools: { t: tool(({ n }) => n + big) },
      limits: { usd: 0.6 },
    });
    expect(report).toMatchObject({ reason: 'budget', diagnosis: { cause: 'long_context' } });
  });

  test('as nothing, when honest work meets a limit', async () => {
    const { report } = await run({
      script: endless('t'),
      tools: { t: tool(({ n }) => `row ${n}`) },
      limits: { turns: 5 },
    });
    expect(report.diagnosis).toMatchObject({
      cause: 'none',
      summary: expect.stringContaining('still making progress'),
      usdSinceProgress: 0,
    });
  });

  test('with the dollars since the last progress', async () => {
    const { report, requests } = await run({ script: [call('t')], tools: { t: tool() } });
    expect(report.diagnosis.usdSinceProgress).toBeCloseTo(
      requests[1].usd + requests[2].usd + requests[3].usd,
      9,
    );
  });
});

describe('a wrap-up', () => {
  const working = (reply) => (cue) =>
    cue.request.tool_choice?.type === 'none' ? { text: 'Best effort.', outputTokens: 2000 } : reply(cue);
  const busy = endless('t', { thinking: 'so', outputTokens: 1000 });

  test.each([
    ['budget', { usd: 0.3 }, busy, 2000],
    [
      'budget',
      { usd: 0.2 },
      (cue) => ({ calls: [1, 2, 3, 4, 5, 6, 7, 8].map((k) => ({ name: 't', input: { n: cue.call, k } })) }),
      32_000,
    ],
    ['tokens', { tokens: 40_000 }, busy, 2000],
    ['turns', { turns: 4 }, busy, 10],
    ['time', { time: '12s' }, endless('t', { delayMs: 100_000 }), 10],
    ['loop', {}, () => call('t'), 10],
  ])('follows a stop on %s, within %j', async (reason, limits, reply, bytes) => {
    const { report, requests, model } = await run({
      wrapUp: true,
      limits,
      script: working(reply),
      tools: { t: tool((input) => JSON.stringify(input) + 'x'.repeat(bytes)) },
    });
    expect(report).toMatchObject({ status: 'stopped', reason, text: 'Best effort.' });
    expect(requests.filter(({ body }) => body.tool_choice)).toEqual([requests.at(-1)]);
    expect(model.billedUsd).toBeLessThanOrEqual(limits.usd ?? 1);
    expect(requests.length).toBeLessThanOrEqual(limits.turns ?? 50);
    expect(report.spend.inputTokens + report.spend.outputTokens).toBeLessThanOrEqual(
      limits.tokens ?? Infinity,
    );
  });
});
