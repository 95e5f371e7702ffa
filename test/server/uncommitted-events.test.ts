// A server that is killed between appending events and committing them leaves rows that are in no history.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { sqlite3 as sqlite } from '../support/programs';
import { exportsOf, homeOf, versions, withServer } from '../support/releases';

// Transaction ids are stored negated, so this copy is the earlier try at the same events.
const LEAVE_ROWS = `
  INSERT INTO history_node
  SELECT shard_id, tree_id, branch_id, node_id, txn_id + 1, prev_txn_id, data, data_encoding
  FROM history_node WHERE node_id % 3 = 0 AND -txn_id - 1 > prev_txn_id;
  SELECT changes();`;

(sqlite ? test : test.skip)(
  'runs read whole though the database holds events that were never committed',
  () => {
    const home = homeOf(versions[0]);
    expect(Number(execFileSync(sqlite, [join(home, 'temporal.db'), LEAVE_ROWS]))).toBeGreaterThan(100);
    const ended = exportsOf(versions[0]).filter(({ id }) => !id.startsWith('in-'));
    return withServer(home, async ({ client }) => {
      expect(await Promise.all(ended.map(({ id }) => client.export(id)))).toMatchObject(ended);
    });
  },
);
