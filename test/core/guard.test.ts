import { randomUUID } from 'node:crypto';
import { audit } from '../../src/audit/audit';
import { judgeCalls, judgeResults, NEW_GUARD } from '../../src/core/guard/guard';
import { guarded, observation } from '../../src/core/guard/observation';
import { DEFAULT_LOOP_RULES } from '../../src/core/guard/rules';
import { latestRulebook, rulebook } from '../../src/core/rulebook';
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
    ['stale', 7, 8],
  ],
  ['ever new errors', (n) => c('a', n, `No table t${n}`, 'error'), ['errorStreak', 8, 10]],
  ['one error that outlasts a warning', (n) => c('a', Math.min(n, 1), 'Down', 'error'), ['sameError', 2, 3]],
  ['searches that never find anything', (n) => c('sh', n, 'exit code 1', 'error'), ['deadEnd', 7, 8]],
  ['a dead end', (n) => c('a', n, `Nothing for ${n}`, 'no_results'), ['deadEnd', 7, 8]],
  ['pages that never end', (n) => c('a', n, 'More results may be available'), ['deadEnd', 8, 9]],
  [
    'one failure that edits leave as it is',
    (n) => (n % 2 ? c('sh', {}, 'cannot open t.sh', 'error') : c('edit', n)),
    ['sameFailure', 18, 20],
  ],
  [
    'a log of errors, read between edits',
    (n) => (n % 2 ? c('read_log', {}, 'Error: disk full') : c('edit', n)),
    PASSES,
  ],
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

describe('honest work', () => {
  test.each([
    'exit code 1',
    'Command exited with code 1',
    'Error: Command failed with exit code 1.',
    'Exit code 1\n(no output)',
    '(no output)',
    'No matches found',
    'ValueError: No events found',
  ])('six searches that fail with %j', (text) => {
    expect(verdict(play(6, (n) => c('sh', `grep w${n}`, text, 'error')))).toEqual(PASSES);
  });

  test('a counter beside a word for a crash', () => {
    expect(verdict(play(9, (n) => c('status', {}, `${100 + n} done, 0 aborted, 2 killed`)))).toEqual(PASSES);
  });

  test('but an exit code does not excuse an error that says more', () => {
    expect(play(6, (n) => c('sh', n, 'Permission denied\nexit code 1', 'error')).stoppedAtTurn).toBe(3);
  });

  test('six missing modules, each installed in the same command or the next', () => {
    const missing = (n) => `Traceback:\n  File "app.py"\nModuleNotFoundError: No module named 'm${n}'`;
    const same = (n) => c('sh', `pip install m${n - 1} && python app.py`, missing(n), 'error');
    const next = (n) =>
      n % 2 ? c('sh', `pip install m${n - 1}`, 'Installed') : c('sh', 'python app.py', missing(n), 'error');
    expect([verdict(play(6, same)), verdict(play(12, next))]).toEqual([PASSES, PASSES]);
  });

  test('different usage errors that end in the same help, which version 1 still stops', () => {
    const usage = (n) => c('sh', n, `Unknown option -${n}\n${'Usage: tool [options]\n'.repeat(30)}`, 'error');
    const turns = [0, 1, 2, 3].map((n) => ({ calls: [usage(n)] }));
    expect(verdict(audit(turns))).toEqual(PASSES);
    expect(verdict(audit(turns, DEFAULT_LOOP_RULES, rulebook(1)))).toEqual(['sameError', 2, 3]);
  });

  test.each([
    ['ISO', (ms) => new Date(ms).toISOString()],
    ['HTTP', (ms) => new Date(ms).toUTCString()],
    ['Unix', (ms) => ms / 1000],
  ])('pages that differ only in old %s dates', (_, format) => {
    const period = { from: 1.8e12, to: 1.8e12 };
    const pages = (first, step, period) =>
      Array.from({ length: 8 }, (_, n) => ({
        calls: [c('next', {}, `At ${format(first + n * step)}`)],
        period,
      }));
    expect(verdict(audit(pages(1.6e12, 1000, period)))).toEqual(PASSES);
    expect(verdict(audit(pages(1.6e12, 86_400_000)))).toEqual(PASSES);
    expect(audit(pages(1.8e12, 1000, period)).stoppedAtTurn).toBe(4);
  });
});

describe('waiting', () => {
  const sleep = () => c('sleep', { seconds: 2 }, 'Slept.');
  const polls = {
    'a sleep between polls': (text) => (n) => (n % 2 ? c('status', {}, text(n >> 1)) : sleep()),
    'a sleep in the same turn': (text) => (n) => [sleep(), c('status', {}, text(n))],
    'a sleep in the same command': (text) => (n) => c('sh', { command: 'sleep 5 && ./status' }, text(n)),
    'a status that throws': (text) => (n) => (n % 2 ? c('status', {}, text(n >> 1), 'error') : sleep()),
    'ever longer sleeps': (text) => (n) =>
      n % 2 ? c('status', {}, text(n >> 1)) : c('waitFor', { ms: 1000 + n }, `Waited ${1 + n} seconds`),
  };

  test.each(Object.entries(polls))('%s earns a bounded allowance', (_, poll) => {
    for (const every of [1, 8])
      expect(
        verdict(
          play(
            60,
            poll((n) => `step ${Math.floor(n / every)}`),
          ),
        ),
      ).toEqual(PASSES);
    const { warnedAtTurn, stoppedAtTurn } = play(
      40,
      poll(() => 'pending'),
    );
    expect(warnedAtTurn).toBeGreaterThan(12);
    expect(stoppedAtTurn).toBeGreaterThan(warnedAtTurn);
  });

  test('one wait does not excuse the repeats that follow it', () => {
    expect(verdict(play(9, (n) => (n === 1 ? sleep() : c('status', {}))))).toEqual(['repeat', 5, 6]);
  });

  test('a result that a crash took does not move the stop', () => {
    const stuck = polls['a sleep between polls'](() => 'pending');
    const { stoppedAtTurn } = play(40, stuck);
    for (let lost = 0; lost < stoppedAtTurn; lost++) {
      const crashed = play(40, (n) => ({ ...stuck(n), ...(n === lost && { result: undefined }) }));
      expect([lost, crashed.stoppedAtTurn]).toEqual([lost, stoppedAtTurn]);
    }
  });
});

describe.each(['ok', 'error'])('a loop in disguise, with the status %s', (status) => {
  test.each([
    ['a longer timeout', (n) => ({ command: 'make', timeout: 30 * (n + 1) }), () => 'timed out'],
    ['an echoed timeout', (n) => ({ timeoutMs: 1000 << n }), (n) => `Timed out after ${1 << n} seconds`],
    ['a timeout in the command', (n) => `timeout ${n + 5} sh -c 'sleep 99'`, () => 'Timed out'],
    ['a pid', () => 'run', (n) => `Fatal error (pid=${70 + n})`],
    ["a shell's report", () => 'run', (n) => `bash: line 1: ${4100 + n} Segmentation fault ./app`],
    ['a killed job', () => 'run', (n) => `bash: line 1: ${4100 + n} Killed ./app`],
    ['a dead worker', () => 'run', (n) => `Worker ${4100 + n} crashed`],
    ["node's prefix", () => 'run', (n) => `(node:${4100 + n}) Unhandled rejection`],
  ])('%s is nothing new', (_, input, text) => {
    expect(play(8, (n) => c('sh', input(n), text(n), status)).stoppedAtTurn).not.toBeNull();
  });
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
    const call = guarded(book.guard, { name: 'a', input: n });
    guard = judgeResults(judgeCalls(guard, rules, book, [call]).guard, rules, book, [
      observation(book.guard, call, 'error', `Error ${n}`),
    ]).guard;
  }
  expect(sizeOf(guard)).toBeLessThan(50_000);
});

test('a failure is the same although the files have changed', () => {
  const { guard } = latestRulebook();
  const [one, other] = ['tree 1', 'tree 2'].map(
    (attachment) =>
      observation(guard, guarded(guard, c('sh', {})), 'error', 'cannot open t.sh', { attachment }).failure,
  );
  expect([one.line, one.id]).toEqual(['"cannot open t.sh"', other.id]);
});
