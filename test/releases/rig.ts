// The server, the model and the worker that a recording is made with.
import { Client } from '@temporalio/client';
import { msToNumber, msToTs } from '@temporalio/common';
import { AgentClient } from 'loopfuse';
import { ScriptedModel } from 'loopfuse/testing';
import { createWorker } from 'loopfuse/worker';
import { connectClient } from '../../src/client/temporal/connection';
import { activityType } from '../../src/core/run/protocol';
import { textOf } from '../../src/core/transcript/messages';
import { sleep, TEST_PRICES, until } from '../support/basics';

const CENTURY = '36500d';
/** The default names the machine. */
const identity = 'recorder';

/** The option allows a year at most, and a recorded request to a person must never expire. */
const patientApprovals = ({ info }) => ({
  inbound: {
    async execute(input, next) {
      const result = await next(input);
      if (info.activityType !== activityType('freezeAgent') || !result.rules) return result;
      const timeouts = { ...result.rules.timeouts, approvalMs: msToNumber(CENTURY) };
      const tools = result.rules.tools.map((tool) =>
        tool.external ? { ...tool, timeoutMs: timeouts.approvalMs } : tool,
      );
      return { ...result, rules: { ...result.rules, timeouts, tools } };
    },
  },
});

export async function startRig(address, agents, kinds) {
  const { connection } = await connectClient({ address, namespace: 'default' });
  const temporal = new Client({ connection, identity });
  const client = new AgentClient(temporal);
  await temporal.workflowService.updateNamespace({
    namespace: 'default',
    config: { workflowExecutionRetentionTtl: msToTs(CENTURY) },
  });
  // Until its cache of the namespace is refreshed, the server would still schedule deletion in 30 days.
  await sleep(12_000);

  const played = {};
  const script = ({ request: { messages, tool_choice } }) => {
    const kind = textOf(messages[0].content);
    if (tool_choice || String(messages.at(-1).content).includes('Write that summary')) return 'In short.';
    played[kind] = (played[kind] ?? 0) + 1;
    const reply = kinds[kind]?.replies?.[played[kind] - 1] ?? 'Done.';
    return typeof reply === 'function' ? reply({ messages }) : reply;
  };
  const model = await ScriptedModel.start({ script, prices: TEST_PRICES });

  let withoutWorker;
  /** Serves while `work` runs. Calls that are then in flight get `shutdownGraceTime` to finish. */
  async function serving(shutdownGraceTime, work) {
    const start = async () => {
      const worker = await createWorker({
        agents,
        anthropic: model.client(),
        address,
        temporal: { identity, shutdownGraceTime, interceptors: { activity: [patientApprovals] } },
      });
      const running = worker.run();
      return () => (worker.shutdown(), running);
    };
    let stop = await start();
    withoutWorker = async (meanwhile) => {
      await stop();
      await meanwhile();
      stop = await start();
    };
    await work();
    await stop();
  }

  const shows = (id, check) => until(async () => check(await client.show(id)));
  return {
    temporal,
    client,
    played,
    serving,
    shows,
    withoutWorker: (meanwhile) => withoutWorker(meanwhile),
    handle: (id) => temporal.workflow.getHandle(id),
    awaitsApproval: (id) => shows(id, (report) => report.pendingApprovals),
    close: () => Promise.all([connection.close(), model.close()]),
  };
}
