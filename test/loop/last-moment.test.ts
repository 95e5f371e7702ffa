import { serving } from '../support/in-process';

test('a message that comes as a run closes outlives a termination at that moment', () =>
  serving(
    { script: [{ error: { status: 401 } }, 'Done.'] },
    async ({ agent, client, world, worker, model }) => {
      const { implementations } = worker.activities;
      const { recordMilestone } = implementations;
      implementations.recordMilestone = async () => {
        implementations.recordMilestone = recordMilestone;
        await client.steer('late', 'One more thing.');
        await world.terminate('late');
      };
      expect((await client.run(agent, 'Go.', { id: 'late' })).reason).toBe('terminated');
      await client.resume('late');
      await client.wait('late');
      expect(model.requests[1].body.messages.at(-1).content).toBe('One more thing.');
    },
  ));
