import { call, never, serving, tool } from '../support/in-process';

test('cancel closes the stream, starts nothing and reports the spend', () => {
  const look = tool();
  return serving(
    { script: [call('look', {}, { text: 'x'.repeat(2400), chunkMs: 600 })], tools: { look } },
    async ({ agent, model, client, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length);
      await client.cancel(id);
      const report = await client.wait(id);
      await until(() => model.requests[0].abortedAt);
      expect(report).toMatchObject({ status: 'cancelled', text: '', turns: 0 });
      expect(report.spend.unconfirmedUsd).toBeGreaterThan(model.billedUsd);
      expect([look.runs, model.requests.length]).toEqual([[], 1]);
    },
  );
});

test('cancel aborts a tool, even one that never returns, and the next call does not start', () => {
  const tools = { slow: tool(never, { effect: 'write' }), next: tool() };
  return serving(
    { script: [{ calls: [{ name: 'slow' }, { name: 'next' }] }], tools },
    async ({ agent, model, client, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => tools.slow.runs.length);
      await client.cancel(id);
      expect(await client.wait(id)).toMatchObject({
        status: 'cancelled',
        toolCalls: 1,
        spend: { usd: model.billedUsd },
      });
      expect([tools.slow.runs[0].signal.aborted, tools.next.runs]).toEqual([true, []]);
    },
  );
});

test('cancel cuts a backoff short', () =>
  serving(
    { script: [{ error: { status: 429, headers: { 'retry-after': '600' } } }] },
    async ({ agent, model, client, until }) => {
      const id = await client.submit(agent, 'Go.');
      await until(async () => (await client.show(id)).message === 'waiting 10 min: rate_limit 1/3');
      await client.cancel(id);
      expect(await client.wait(id)).toMatchObject({ status: 'cancelled', spend: { usd: 0 } });
      expect(model.requests).toHaveLength(1);
    },
  ));
