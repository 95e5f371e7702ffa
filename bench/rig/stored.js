// The bytes that a finished run leaves in each kind of store.
const { execFileSync } = require('node:child_process');
const { statSync } = require('node:fs');
const { join } = require('node:path');
const { ours } = require('../contenders/ours');
const { env, tool } = require('./tools');

const { Connection } = ours('@temporalio/client');

/** Adds up every execution, in case the run continued as new. */
async function history({ address, id }) {
  const connection = await Connection.connect({ address });
  const service = connection.workflowService;
  try {
    let [bytes, runId] = [0, undefined];
    do {
      const request = { namespace: 'default', execution: { workflowId: id, runId } };
      const { workflowExecutionInfo } = await service.describeWorkflowExecution(request);
      bytes += Number(workflowExecutionInfo.historySizeBytes);
      const { history } = await service.getWorkflowExecutionHistory({ ...request, maximumPageSize: 1 });
      runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    } while (runId);
    return bytes;
  } finally {
    await connection.close();
  }
}

const sqliteFile = ({ folder }) => statSync(join(folder, 'checkpoints.db')).size;

/** The tables that hold rows. Indexes are left out, as they are from a history's size. */
function postgresTables({ address, id }) {
  const query = 'select sum(pg_table_size(relid)) from pg_stat_user_tables where pg_relation_size(relid) > 0';
  return Number(execFileSync(tool('psql'), ['-XAtc', query, `${address}/${id}`], { env, encoding: 'utf8' }));
}

module.exports = { history, postgresTables, sqliteFile };
