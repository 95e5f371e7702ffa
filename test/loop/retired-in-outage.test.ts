import { Gates } from '../../activities/model/gate/index';
import { Providers } from '../../activities/providers';
import { World } from '../../src/testing/in-process/world';

test('a run that waits out an outage is let through when a deploy has taken its model away', async () => {
  const world = new World({});
  const since = world.clock.now();
  const route = { model: 'old', via: { provider: 'openai' } };
  const outage = { since, failedAt: since, fault: { errorClass: 'transient', message: '502', outage: true } };
  const request = { ...route, ticket: { since, outage: 'waiting' }, waitMs: 60_000, outage };
  const gate = new Gates(new Providers(new Map(), {})).for(route, world.clock);
  const { ready } = await gate.waitOutside('run', request, new AbortController().signal);
  await world.close();
  expect(ready).toBe(true);
});
