// Who runs: the file in contenders/ that does the job, the server that it needs, and what it stores.
const { postgres, stock, tuned } = require('./rig/servers');
const { history, postgresTables, sqliteFile } = require('./rig/stored');

const AGENTS = {
  loopfuse: { name: 'loopfuse', job: { file: 'loopfuse' }, server: tuned, stored: history },
  aiSdk: {
    name: '@temporalio/ai-sdk, tuned server',
    job: { file: 'ai-sdk' },
    server: tuned,
    stored: history,
  },
  stock: {
    name: '@temporalio/ai-sdk, stock server',
    job: { file: 'ai-sdk' },
    server: stock,
    stored: history,
  },
  graph: { name: 'LangGraph, SQLite', job: { file: 'langgraph' }, stored: sqliteFile },
  delta: { name: 'LangGraph, delta channel', job: { file: 'langgraph', delta: true }, stored: sqliteFile },
  dbos: { name: 'DBOS, PostgreSQL', job: { file: 'dbos' }, server: postgres, stored: postgresTables },
  plain: { name: 'Plain SDK loop', job: { file: 'plain' } },
};

const FLOOR = { name: 'Floor: two empty activities', job: { file: 'floor' }, server: tuned, stored: history };

/** The runners whose bills are compared. A server's settings or a checkpointer do not change a bill. */
const BILLED = {
  loopfuse: { name: 'loopfuse', job: { file: 'bill/loopfuse' }, server: tuned },
  aiSdk: { name: '@temporalio/ai-sdk', job: { file: 'bill/ai-sdk' }, server: tuned },
  graph: { name: 'LangGraph', job: { file: 'bill/langgraph' } },
  dbos: { name: 'DBOS', job: { file: 'bill/dbos' }, server: postgres },
  plain: { name: 'Plain SDK loop', job: { file: 'bill/plain' } },
};

module.exports = { AGENTS, BILLED, FLOOR };
