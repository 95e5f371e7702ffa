import { LivePace } from '../../worker/live-pace';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** The early heartbeats of activities that each have news every 10 ms. */
async function heartbeats({ activities = 1, forMs, heartbeatMs = 1000, send = () => Promise.resolve() }) {
  const sent = jest.fn(send);
  const paces = Array.from({ length: activities }, () => new LivePace(sent, heartbeatMs));
  for (let ms = 0; ms < forMs; ms += 10) {
    for (const pace of paces) pace.show();
    await jest.advanceTimersByTimeAsync(10);
  }
  for (const pace of paces) pace.stop();
  await jest.advanceTimersByTimeAsync(5000);
  return sent.mock.calls.length;
}

test('a quick reply costs no heartbeat', async () => expect(await heartbeats({ forMs: 30 })).toBe(0));

test('a long one costs about seven a second', async () => expect(await heartbeats({ forMs: 3000 })).toBe(20));

test('with timeouts.heartbeat raised, only the first text is sent early', async () =>
  expect(await heartbeats({ forMs: 3000, heartbeatMs: 10_000 })).toBe(1));

test('none is sent while the last is unanswered', async () =>
  expect(await heartbeats({ forMs: 3000, send: () => new Promise(() => {}) })).toBe(1));

test.each([20, 45, 200])('%i streams together send about 50 a second at most', async (activities) =>
  expect(await heartbeats({ activities, forMs: 10_000 })).toBeLessThanOrEqual(550),
);
