// How soon a waiting call shows in the inbox, and what idle chats cost it, under a cap on visibility calls.
const { setTimeout: sleep } = require('node:timers/promises');
const { defer, runProgram } = require('./rig/cleanup');
const { stockWith } = require('./rig/servers');
const fromRoot = require('./scale/from-root');

const { AgentClient, defineAgent, defineTool } = fromRoot('loopfuse');
const { ScriptedModel } = fromRoot('loopfuse/testing');
const { createWorker } = fromRoot('loopfuse/worker');
const { z } = fromRoot('zod');

const [CALLS, CHATS, LOOK_EVERY_MS] = [10, 100, 200];
const CAP = ['frontend.namespaceRPS.visibility=10', 'frontend.globalNamespaceRPS.visibility=10'];

const refund = defineTool({
  description: 'Refunds.',
  input: z.object({}),
  approval: true,
  run: () => 'Done.',
});
const agent = defineAgent({ name: 'desk', model: 'claude-sonnet-5-6', tools: { refund } });
const script = ({ request }) =>
  JSON.stringify(request.messages).includes('Refund it')
    ? { calls: [{ name: 'refund', input: {} }] }
    : 'Hello.';

runProgram(async () => {
  const address = await stockWith(...CAP.flatMap((value) => ['--dynamic-config-value', value]));
  const model = await ScriptedModel.start({ script, keepBodies: false });
  defer(() => model.close());
  const client = await AgentClient.connect({ address });
  defer(() => client.close());

  async function delayMs() {
    const id = await client.submit(agent, 'Refund it.');
    for (; ; await sleep(LOOK_EVERY_MS)) {
      const call = (await client.inbox()).find((each) => each.id === id);
      if (call) return Date.now() - Date.parse(call.askedAt);
    }
  }
  async function medianReadMs() {
    const times = [];
    while (times.length < 11) {
      await sleep(LOOK_EVERY_MS);
      const began = performance.now();
      await client.inbox();
      times.push(performance.now() - began);
    }
    return times.sort((a, b) => a - b)[5];
  }

  const worker = await createWorker({ agents: [agent], address, anthropic: model.client() });
  await worker.runUntil(async () => {
    const delays = [];
    while (delays.length < CALLS) delays.push(await delayMs());
    console.log(`The slowest of ${CALLS} calls showed after ${Math.max(...delays)} ms`);
    const before = await medianReadMs();
    await Promise.all(Array.from({ length: CHATS }, (_, n) => client.send(agent, `chat-${n}`, 'Hi.')));
    await sleep(3000);
    const after = await medianReadMs();
    console.log(
      `Reading them: ${before.toFixed(0)} ms, and ${after.toFixed(0)} ms beside ${CHATS} idle chats`,
    );
  });
});
