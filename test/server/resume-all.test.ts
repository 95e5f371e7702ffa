import { randomUUID } from 'node:crypto';
import { loopfuse } from '../support/cli';
import { client, serving, temporal, until } from '../support/harness';

test('resume --all says what it will do, goes on past a run that it cannot resume, and sets --outage', () => {
  let failures = Infinity;
  const script = () => (failures-- > 0 ? { error: { status: 500 } } : 'Done.');
  return serving(
    { script, retries: { transient: 0 }, timeouts: { outage: false } },
    async ({ agent: { name } }) => {
      const { id, message } = await client.run(name, 'Go.');
      expect(message).toContain('--outage');
      const orphan = randomUUID();
      await client.submit(name, 'Go.', { id: orphan, taskQueue: `loopfuse.run.${orphan}` });
      await temporal.workflow.getHandle(orphan).terminate();
      await until(async () => (await client.list({ agent: name, status: 'failed' })).length === 2);

      failures = 1;
      const { code, json, stderr } = await loopfuse([
        'resume',
        '--all',
        '--agent',
        name,
        '--outage',
        '1h',
        '--json',
      ]);
      expect(stderr).toMatch(/^Will resume 2 runs:\n.*Resumed 1 of 2 runs/s);
      expect([code, json]).toEqual([
        1,
        { resumed: [id], notResumed: [{ id: orphan, why: expect.stringContaining('--agent FILE') }] },
      ]);
      expect((await client.wait(id)).status).toBe('answered');
    },
  );
});
