import { classify } from '../../src/core/tools/error-classes';
import { nextRetry, retryTable } from '../../src/core/tools/retries';

const NOW = Date.parse('2026-12-25T12:00:00Z');

test.each([
  [{ status: 400 }, 'validation'],
  [{ statusCode: 404 }, 'validation'],
  [{ status: 413 }, 'validation'],
  [{ response: { status: 422 } }, 'validation'],
  [{ status: 401 }, 'auth'],
  [{ status: '403' }, 'permission'],
  [{ status: 402 }, 'billing'],
  [{ status: 429, errorCode: 'enforced_spend_limit_reached' }, 'billing'],
  [{ status: 400, message: 'You have reached your specified API usage limits.' }, 'billing'],
  [{ status: 429 }, 'rate_limit'],
  [{ status: 408 }, 'transient'],
  [{ status: 409 }, 'transient'],
  [{ status: 529 }, 'transient'],
  [{ type: 'overloaded_error' }, 'transient'],
  [new TypeError('fetch failed', { cause: { code: 'ECONNRESET' } }), 'transient'],
  [{ name: 'TimeoutError' }, 'transient'],
  [{ name: 'ThrottlingException', $metadata: { httpStatusCode: 400 } }, 'rate_limit'],
  [{ code: 'ProvisionedThroughputExceededException', statusCode: 400, retryable: true }, 'rate_limit'],
  [{ name: 'AccessDeniedException', $metadata: { httpStatusCode: 400 } }, 'permission'],
  [{ $metadata: { httpStatusCode: 500 } }, 'transient'],
  [{ status: 403, response: { headers: { 'x-ratelimit-remaining': '0' } } }, 'rate_limit'],
  [
    { status: 403, response: { headers: { 'x-ratelimit-remaining': '9', 'x-ratelimit-reset': '9' } } },
    'permission',
  ],
  [{ code: 'ENOENT' }, 'unknown'],
  [{ status: 1, message: 'Command failed' }, 'unknown'],
  [new TypeError('x is not a function'), 'unknown'],
  ['a string', 'unknown'],
  [undefined, 'unknown'],
])('%j is %s', (error, errorClass) => {
  expect(classify(error, NOW).errorClass).toBe(errorClass);
});

test.each([
  [new Headers({ 'retry-after': '20' }), 20_000],
  [new Headers({ 'retry-after': '20', 'retry-after-ms': '250' }), 250],
  [{ 'retry-after': 'Fri, 25 Dec 2026 12:00:07 GMT' }, 7000],
  [{ 'Retry-After': 3 }, 3000],
  [{ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(NOW / 1000 + 40) }, 40_000],
  [{ 'ratelimit-remaining': '0', 'ratelimit-reset': '5' }, 5000],
  [{ 'retry-after': 'soon' }, undefined],
  [undefined, undefined],
])('retry-after is read from %j', (headers, ms) => {
  expect(classify({ status: 429, headers }, NOW).retryAfterMs).toBe(ms);
});

test('backoff doubles up to 30 s, and jitter takes off up to half', () => {
  const wait = (used, jitter) =>
    nextRetry({ transient: 9 }, { transient: used }, { errorClass: 'transient' }, jitter).waitMs;
  expect([0, 1, 2, 8].map((used) => wait(used, 1))).toEqual([1000, 2000, 4000, 30_000]);
  expect(wait(2, 0)).toBe(2000);
});

test('each class has its own count', () => {
  const table = retryTable({ rate_limit: 1 });
  expect(nextRetry(table, { transient: 2 }, { errorClass: 'rate_limit' }, 0).label).toBe('rate_limit 1/1');
  expect(nextRetry(table, { transient: 2 }, { errorClass: 'transient' }, 0)).toBeUndefined();
});
