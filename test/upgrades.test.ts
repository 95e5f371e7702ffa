// What each release stored, opened by today's code. A failure here means that a change needs `patched()`.
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { audit } from '../src/audit/audit';
import { turnsOf } from '../src/audit/turns';
import { ROOT, serving, tool } from './support/harness';
import { homeOf, kept, versions, withServer } from './support/releases';

describe.each(versions)('release %s', (version) => {
  const exports = JSON.parse(kept(version, 'exports.json.gz'));

  test('its histories replay', async () => {
    const histories = JSON.parse(kept(version, 'histories.json.gz'));
    const results = [];
    for await (const { workflowId, error } of Worker.runReplayHistories(
      { workflowBundle: { codePath: join(ROOT, 'dist/workflow-bundle.js') } },
      histories,
    )) {
      results.push([workflowId, error]);
    }
    expect(results).toEqual(histories.map(({ workflowId }) => [workflowId, undefined]));
  });

  test('its exports can be audited', () => {
    expect(exports.filter((run) => audit(turnsOf(run)).stoppedAtTurn).map(({ id }) => id)).toEqual(['loop']);
  });

  test('its database opens whole, and its runs go on under a worker with other prices, limits and tools', () =>
    withServer(homeOf(version), async ({ address, temporal, client }) => {
      const open = exports.filter(({ id }) => id.startsWith('in-'));
      for (const run of exports.filter((run) => !open.includes(run)))
        expect(await client.export(run.id)).toMatchObject(run);
      expect((await client.showPool('team')).spentUsd).toBe(
        exports.find(({ id }) => id === 'pooled').report.spend.usd,
      );

      const other = {
        name: 'plain',
        instructions: 'Other.',
        prices: { input: 90, output: 90 },
        limits: { usd: 0.01, turns: 1 },
        tools: { other: tool() },
      };
      await serving(
        { ...other, script: ['Upgraded.'], mock: { prices: { input: 3, output: 15 } }, worker: { address } },
        async ({ model }) => {
          const { id, report } = exports.find(({ id }) => id === 'answered');
          expect(await temporal.workflow.getHandle(id).query('report')).toMatchObject(report);
          await client.resume('terminated');
          const ids = ['terminated', ...open.map(({ id }) => id)];
          for (const { id, text, spend } of await Promise.all(ids.map((id) => client.wait(id)))) {
            const before = exports.find((run) => run.id === id);
            const { body, usd } = model.requests.find(({ body }) => body.messages[0].content === id);
            expect([text, spend.limitUsd, body.tools]).toEqual(['Upgraded.', 1, before.tools]);
            expect(spend.usd).toBeCloseTo(before.report.spend.usd + usd, 9);
          }
        },
      );
    }));
});
