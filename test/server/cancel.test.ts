import { ScriptedModel } from '../../src/testing';
import { createWorker } from '../../worker';
import { address, anAgent, call, client, sharing, temporal, tool, until } from '../support/harness';

test('cancel closes the stream, starts nothing and reports the spend', () => {
  const look = tool();
  return sharing(
    { script: [call('look', {}, { text: 'x'.repeat(2400), chunkMs: 600 })], tools: { look } },
    async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => model.requests.length);
      await client.cancel(id);
      const report = await client.wait(id);
      await until(() => model.requests[0].abortedAt);
      expect(report).toMatchObject({ status: 'cancelled', text: '', turns: 0 });
      expect(report.spend.unconfirmedUsd).toBeGreaterThan(model.billedUsd);
      expect([look.runs, model.requests.length]).toEqual([[], 1]);
      expect((await temporal.workflow.getHandle(id).describe()).status.name).toBe('CANCELLED');
    },
  );
});

test('a shutdown that outlasts its grace is a lost worker, not a cancel, and its partial text is no answer', async () => {
  const agent = anAgent();
  const model = await ScriptedModel.start({
    script: [{ text: 'Partial '.repeat(300), chunkMs: 500 }, 'Whole.'],
    prices: agent.prices,
  });
  const worker = () =>
    createWorker({ agents: agent, anthropic: model.client(), address, temporal: { shutdownGraceTime: 100 } });
  const id = await client.submit(agent, 'Go.');
  await (await worker()).runUntil(() => until(() => model.requests.length));
  const report = await (await worker()).runUntil(() => client.wait(id));
  await model.close();
  expect(report).toMatchObject({ status: 'answered', text: 'Whole.', turns: 1 });
  expect(report.spend.usd).toBeGreaterThan(model.billedUsd);
});
