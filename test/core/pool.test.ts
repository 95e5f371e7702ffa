import fc from 'fast-check';
import {
  configured,
  EMPTY_POOL,
  isRequest,
  isSettings,
  renewed,
  requested,
  serve,
  summaryOf,
} from '../../src/core/budget/pool';

const NOON = Date.parse('2026-12-25T12:00:00Z');
const DAY = 86_400_000;
const asking = (run, serial, spent, want, base = spent) => ({
  run,
  workflowId: run,
  serial,
  base,
  spent,
  want,
  atLeast: Math.min(want, 10),
});

test('what runs can spend never passes the limit, whatever the order and however often a request arrives', () => {
  const moves = fc.array(
    fc.record({
      run: fc.nat(5),
      use: fc.double({ min: 0, max: 1, noNaN: true }),
      want: fc.oneof(fc.constant(0), fc.nat(300)),
      twice: fc.boolean(),
    }),
    { size: 'max', maxLength: 80 },
  );
  const property = fc.property(moves, (moves) => {
    let pool = configured(EMPTY_POOL, { limit: 1000 }, NOON);
    const runs = Array.from({ length: 6 }, () => ({ spent: 0, room: 0 }));
    for (const [serial, { run, use, want, twice }] of moves.entries()) {
      const base = runs[run].spent;
      runs[run] = { spent: base + Math.floor(runs[run].room * use), room: 0 };
      for (let copies = twice ? 2 : 1; copies > 0; copies--) {
        const served = serve(requested(pool, asking(`${run}`, serial, runs[run].spent, want, base)));
        pool = served.pool;
        for (const [id, { granted }] of served.answers) runs[id].room = granted;
      }
      expect(runs.reduce((sum, { spent, room }) => sum + spent + room, 0)).toBeLessThanOrEqual(1000);
      expect(pool.spent).toBe(runs.reduce((sum, { spent }) => sum + spent, 0));
    }
  });
  fc.assert(property, { seed: 6, numRuns: 500 });
});

test('a new day renews the limit, and a loan counts against it too', () => {
  const daily = { ...configured(EMPTY_POOL, { limit: 100, per: 'day' }, NOON), spent: 60 };
  const { pool } = serve(requested(daily, asking('a', 1, 0, 40)));
  expect(summaryOf(renewed(pool, NOON + 1000))).toMatchObject({ spent: 60, lent: 40 });
  expect(summaryOf(renewed(pool, NOON + DAY))).toMatchObject({ spent: 0, lent: 40 });
  expect(configured(pool, { limit: 200 }, NOON)).toMatchObject({ per: 'day', spent: 60 });
  expect(renewed(configured(pool, { limit: 200, per: null }, NOON), NOON + 99 * DAY).spent).toBe(60);
});

test('subagents get at most half of what is left, so that others can still borrow', () => {
  const pool = requested(configured(EMPTY_POOL, { limit: 1000 }, NOON), {
    ...asking('a', 1, 0, 5000),
    forLong: true,
  });
  expect(serve(requested(pool, asking('b', 1, 0, 100))).answers.map(([, { granted }]) => granted)).toEqual([
    500, 100,
  ]);
});

test('however many parents wait on subagents, something is left for others', () => {
  let pool = configured(EMPTY_POOL, { limit: 1000 }, NOON);
  for (const run of 'abc') pool = serve(requested(pool, { ...asking(run, 1, 0, 5000), forLong: true })).pool;
  expect(serve(requested(pool, asking('d', 1, 0, 50))).answers[0][1].granted).toBeGreaterThanOrEqual(50);
});

test('a run that is under way is served before those that came after it', () => {
  let pool = configured(EMPTY_POOL, { limit: 100 }, NOON);
  for (const run of ['first', 'second']) pool = serve(requested(pool, asking(run, 1, 0, 60))).pool;
  const { answers } = serve(requested(pool, asking('first', 2, 5, 60)));
  expect(answers.map(([id]) => id)).toEqual(['first']);
});

test('a signal typed by hand is checked', () => {
  expect(
    [{ limit: 5, per: 'day' }, { limit: 5, per: 'week' }, { limit: -1 }, undefined].map(isSettings),
  ).toEqual([true, false, false, false]);
  expect([asking('a', 1, 0, 5), asking('a', 1, -9, 5), undefined].map(isRequest)).toEqual([
    true,
    false,
    false,
  ]);
});
