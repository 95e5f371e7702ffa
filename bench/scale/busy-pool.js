// A pool that is busy while its history passes the length at which Temporal suggests a rollover.
const fromRoot = require('./from-root');
const { Client, Connection } = fromRoot('@temporalio/client');
const { tsToMs } = fromRoot('@temporalio/common');
const { withRig } = require('./rig');

const [FILLED_EVENTS, RUNS] = [3700, 150];

/** The events of the pool's executions, oldest first. */
async function eventsOf(temporal, runId) {
  const { events } = await temporal.workflow.getHandle('loopfuse-pool.busy', runId).fetchHistory();
  const before = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  return before ? [...(await eventsOf(temporal, before)), ...events] : events;
}

/** The longest that a signal waited for the pool to complete a workflow task. */
function longestStall(events) {
  let [longest, since] = [0, undefined];
  for (const event of events) {
    if (event.workflowExecutionSignaledEventAttributes) since ??= tsToMs(event.eventTime);
    if (!event.workflowTaskCompletedEventAttributes || !since) continue;
    [longest, since] = [Math.max(longest, tsToMs(event.eventTime) - since), undefined];
  }
  // A signal may be waiting still.
  return Math.max(longest, since ? Date.now() - since : 0);
}

module.exports = () =>
  withRig(['Done.'], async ({ address, client, child }) => {
    const temporal = new Client({ connection: await Connection.connect({ address }) });
    const run = () => client.run('scale', 'Go.', { pool: 'busy' });
    await Promise.all([child('worker'), client.setPool('busy', { usd: 1000 })]);
    await run();
    // Changes of the limit stand in for the earlier runs, which would take minutes.
    const lengths = new Map();
    while ([...lengths.values()].reduce((sum, length) => sum + length, 0) < FILLED_EVENTS) {
      await client.setPool('busy', { usd: 1000 });
      const { runId, historyLength } = await temporal.workflow.getHandle('loopfuse-pool.busy').describe();
      lengths.set(runId, historyLength);
    }
    const from = Date.now();
    const reports = await Promise.all(Array.from({ length: RUNS }, run));
    const ms = Date.now() - from;
    const events = (await eventsOf(temporal)).filter(({ eventTime }) => tsToMs(eventTime) >= from);
    const count = (kind) => events.filter((event) => event[`${kind}EventAttributes`]).length;
    console.log(
      `${reports.filter(({ status }) => status === 'answered').length} of ${RUNS} runs answered in ${ms} ms; ` +
        `longest stall ${longestStall(events)} ms; ${count('workflowExecutionContinuedAsNew')} rollovers, ` +
        `${count('workflowTaskFailed')} workflow tasks refused and ${count('workflowTaskTimedOut')} timed out`,
    );
    await temporal.connection.close();
  });
