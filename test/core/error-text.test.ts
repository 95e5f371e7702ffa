import { fromRejected } from '../../activities/tools/results';
import { ToolFailure } from '../../src/agent/define';

const read = (error) => fromRejected(error, { textBytes: 32_768, redact: (text) => text }, 0);
const config = { headers: { Authorization: 'Bearer dummy-token' } };
const failed = (data, status = 422) =>
  Object.assign(new Error('Failed'), { config, response: { status, data } });

test.each([
  ['bytes', failed(Buffer.from('no stock')), 'Failed\nResponse body: no stock'],
  [
    'a cause',
    new ToolFailure('Order', { cause: failed('no stock') }),
    'Order: Failed\nResponse body: no stock',
  ],
  ['an echo of the token', failed('bad dummy-token'), 'Failed\nResponse body: bad [redacted]'],
  [
    'no message',
    { config, response: { status: 422, data: 'no stock' } },
    'HTTP 422\nResponse body: no stock',
  ],
  ['a thrown Response', new Response('no stock', { status: 422 }), 'HTTP 422\nResponse body: no stock'],
  [
    'a challenge',
    failed('Bearer authentication needed'),
    'Failed\nResponse body: Bearer authentication needed',
  ],
  ['an empty body', failed(''), 'Failed'],
  ['a binary body', failed(Buffer.from([0, 1])), 'Failed'],
])('an HTTP error with %s is readable', async (_, error, text) => {
  expect(await read(error)).toMatchObject({ text, errorClass: 'validation' });
});

test('a body that has been read, or has no end, leaves the class as it is', async () => {
  const used = new Response('gone', { status: 503 });
  await used.text();
  const endless = new Response(new ReadableStream({ pull: (to) => to.enqueue(Buffer.alloc(9000, 'x')) }), {
    status: 503,
  });
  for (const response of [used, endless]) {
    const { text, errorClass } = await read(Object.assign(new Error('Failed'), { response }));
    expect([errorClass, text.length < 5000]).toEqual(['transient', true]);
  }
});

test('a 403 whose body speaks of a rate limit is one', async () => {
  expect((await read(failed({ reason: 'userRateLimitExceeded' }, 403))).errorClass).toBe('rate_limit');
});
