import { serving } from '../support/in-process';

test('list refuses a filter or a value that it does not know, and names those that it does', () =>
  serving({ script: ['Done.'] }, async ({ agent, client }) => {
    await client.run(agent, 'Go.');
    for (const [filters, why] of [
      [{ state: 'failed' }, 'no filter "state". The options are status, agent, reason'],
      [{ status: 'done' }, 'status must be one of running, waiting, answered'],
      [{ reason: 'loops' }, /reason must be one of .*\bloop\b/],
      [{ agent: '' }, 'agent must be text that is not empty'],
      [{ agent }, 'agent must be text'],
      [{ stuck: 'no' }, 'stuck must be true or false'],
      [{ limit: 0 }, 'limit must be a whole number'],
      ['failed', 'give the filters as an object'],
    ])
      await expect(client.list(filters)).rejects.toThrow(why);
    expect(await client.list({ status: undefined, limit: Infinity })).toHaveLength(1);
  }));
