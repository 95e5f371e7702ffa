import { randomUUID } from 'node:crypto';
import { audit } from '../../src/audit/audit';
import { judgeCalls, judgeResults, NEW_GUARD } from '../../src/core/guard/guard';
import { guarded, observation } from '../../src/core/guard/observation';
import { DEFAULT_LOOP_RULES } from '../../src/core/guard/rules';
import { latestRulebook } from '../../src/core/rulebook';
import { sizeOf } from '../../src/core/text';

const c = (name, input, text = 'same', status = 'ok') => ({ name, input, result: { status, text } });
const play = (count, turn, rules) =>
  audit(
    Array.from({ length: count }, (_, n) => ({ calls: [turn(n)].flat() })),
    { ...DEFAULT_LOOP_RULES, ...rules },
  );
const verdict = ({ rule, warnedAtTurn, stoppedAtTurn }) => [rule, warnedAtTurn, stoppedAtTurn];
const PASSES = [null, null, null];

test.each([
  ['one call', () => c('a', {}), ['repeat', 3, 4]],
  ['a cycle of 2', (n) => c('a', n % 2), ['repeat', 6, 8]],
  ['a cycle of 3', (n) => c('a', n % 3), ['repeat', 9, 12]],
  ['a cycle of 12', (n) => c('a', n % 12), ['stale', 18, 19]],
  ['one error, varied arguments', (n) => c('a', n, 'No such table', 'error'), ['sameError', 2, 3]],
  [
    'one traceback ending',
    (n) => c('a', n, `line ${n}${' frame'.repeat(60)} KeyError`, 'error'),
    ['sameError', 2, 3],
  ],
  ['ever new errors', (n) => c('a', n, `No table t${n}`, 'error'), ['errorStreak', 4, 5]],
  ['a dead end', (n) => c('a', n, `Nothing for ${n}`, 'no_results'), ['deadEnd', 7, 8]],
  ['pages that never end', (n) => c('a', n, 'More results may be available'), ['deadEnd', 8, 9]],
  ['silent commands', (n) => c('sh', n, ''), PASSES],
  ['searches that fail silently', (n) => c('grep', n, '<returncode>1</returncode>', 'error'), PASSES],
  ['different questions with one answer', (n) => c('stock', n, 'available'), PASSES],
  ['a rising counter', (n) => c('status', {}, `${n}% done`), PASSES],
  [
    'the same failure between real fixes',
    (n) => (n % 2 ? c('test', {}, '1 failed', 'error') : c('edit', n)),
    PASSES,
  ],
  [
    'an edit and the same test in one turn',
    (n) => [c('edit', n), c('test', {}, '1 failed', 'error')],
    PASSES,
  ],
])('%s', (_, turn, expected) => {
  expect(verdict(play(40, turn))).toEqual(expected);
});

test.each([
  ['a UUID', () => randomUUID()],
  ['an ISO time', (n) => new Date(1.8e12 + n * 1234).toISOString()],
  ['an HTTP date', (n) => new Date(1.8e12 + n * 1234).toUTCString()],
  ['Unix time', (n) => 1.8e12 + n],
  ['a duration', (n) => `in ${n}.5s`],
  ['a prefixed id', (n) => `msg_01Ab${n}CdEfGh`],
  ['a request id', (n) => `"request_id": "r${n}"`],
])('%s in a result is nothing new', (_, vary) => {
  expect(play(9, (n) => c('send', {}, `Sent ${vary(n)}.`)).stoppedAtTurn).toBe(4);
});

test('calls made together are warned of before any of them stops the run', () => {
  expect(verdict(play(3, () => Array(9).fill(c('a', {}))))).toEqual(['repeat', 1, 2]);
  expect(
    verdict(play(1, () => Array.from({ length: 9 }, (_, n) => c('a', n, 'Down', 'error')))).at(-1),
  ).toBeNull();
});

test('each rule can be moved or turned off, and a tool exempted', () => {
  expect(play(9, () => c('a', {}), { repeat: 6 }).stoppedAtTurn).toBe(6);
  expect(play(9, () => c('a', {}), { repeat: false, stale: false }).stoppedAtTurn).toBeNull();
  expect(verdict(play(30, () => c('a', {}, 'Down', 'error'), { exempt: ['a'] }))).toEqual(PASSES);
});

test('the textbook rules count over the whole run', () => {
  const turn = (n) => (n % 2 ? c('test', {}, `run ${n}`) : c('edit', n));
  expect(verdict(play(20, turn, { sameCall: 4 }))).toEqual(['sameCall', 6, 8]);
  expect(verdict(play(20, turn, { sameResult: 4 }))).toEqual(['sameResult', 5, 7]);
});

test('its state is bounded, with every rule on', () => {
  const rules = { ...DEFAULT_LOOP_RULES, sameCall: 4, sameResult: 4 };
  const book = latestRulebook();
  let guard = NEW_GUARD;
  for (let n = 0; n < 2000; n++) {
    const call = guarded({ name: 'a', input: n });
    guard = judgeResults(judgeCalls(guard, rules, book, [call]).guard, rules, book, [
      observation(book.guard, call, 'error', `Error ${n}`),
    ]).guard;
  }
  expect(sizeOf(guard)).toBeLessThan(50_000);
});
