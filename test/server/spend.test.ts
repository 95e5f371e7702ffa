import { loopfuse } from '../support/cli';
import { address, client, serving, temporal, until } from '../support/harness';
import { expectBill, mixed, playMix } from '../support/spending';

test('a mix of every kind of run adds up to the bill by each key, in the client and in the command', () =>
  serving(mixed(), async ({ agent, model }) => {
    const terminate = (id) => temporal.workflow.getHandle(id).terminate();
    const rig = { client, agent, model, until, terminate };
    const labels = await playMix(rig);
    // The index lags.
    await until(async () =>
      (await client.spend({ labels, by: 'reason' })).some(({ key }) => key === 'terminated'),
    );
    await expectBill(rig);

    const args = ['spend', '--since', '7d', '--by', 'model', '--label', `mix=${labels.mix}`, '--json'];
    const { json, stderr } = await loopfuse(args, { env: { TEMPORAL_ADDRESS: address } });
    expect(json).toEqual((await client.overview({ labels, since: '7d' })).spend.model);
    expect(stderr).toContain('retention');
  }));
