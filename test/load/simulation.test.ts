// A slice of `npm run simulate`.
import { readFileSync } from 'node:fs';
import { Episode, simulate } from '../simulation/episode';
import { simulate as simulateJobs } from '../simulation/job';
import { PLANTS } from '../simulation/plants';

test('250 faults break no promise', async () => {
  const { breaches, resumes, effects, messages, checks, escalations, requestsBy } = await simulate(
    'slice',
    250,
  );
  expect(breaches).toEqual([]);
  expect(Object.keys(requestsBy).sort()).toEqual(['chat', 'claude', 'gemini', 'responses']);
  expect(Math.min(resumes, effects, messages, checks)).toBeGreaterThan(20);
  expect(escalations).toBeGreaterThan(0);
});

test('nor do 80 faults in jobs', async () => {
  expect((await simulateJobs('jobs', 80)).breaches).toEqual([]);
});

test('a seed plays the same episode again, to the millisecond, and another seed does not', async () => {
  const [first, again, other] = await Promise.all(
    ['1.1', '1.1', '1.2'].map((seed) => new Episode(seed).play()),
  );
  expect(first.faults).toBeGreaterThan(0);
  expect([again.trace, again.api.requests]).toEqual([first.trace, first.api.requests]);
  expect(other.trace).not.toEqual(first.trace);
});

test.each(PLANTS)('the bug in which $bug can still be planted', ({ file, from }) => {
  expect(readFileSync(file, 'utf8')).toContain(from);
});
