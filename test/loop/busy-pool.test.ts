import { poolWorkflowId } from '../../src/core/budget/pool';
import { serving } from '../support/in-process';

test('a pool that rolls over more often than it audits still takes back the loan of a terminated run', () =>
  serving({ script: [{ delayMs: 100_000 }] }, async ({ agent, model, world, client, until, sleep }) => {
    await client.setPool('team', { usd: 1 });
    const id = await client.submit(agent, 'Go.', { pool: 'team' });
    await until(() => model.requests.length);
    await world.terminate(id);
    expect((await client.showPool('team')).lentUsd).toBeGreaterThan(0);

    const executions = new Set();
    // Eleven minutes, and an audit is due after ten.
    for (let second = 0; second < 660; second++) {
      await client.setPool('team', { usd: 1 });
      await sleep(1000);
      executions.add((await world.store.describe(poolWorkflowId('team'))).runId);
    }
    expect(executions.size).toBeGreaterThan(2);
    expect((await client.showPool('team')).lentUsd).toBe(0);
  }));
