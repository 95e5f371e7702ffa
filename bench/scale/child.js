// The processes that the measures start. Each loads only what its role needs, since one of them is timed.
const { appendFileSync } = require('node:fs');
const fromRoot = require('./from-root');

const work = ({ n }) => `${n} ${'x'.repeat(2048)}`;

function temporal() {
  const sdk = fromRoot('@temporalio/worker');
  sdk.Runtime.install({ logger: new sdk.DefaultLogger('ERROR') });
  return sdk;
}

/** A loopfuse worker that reports its memory when asked. */
async function serve(variants) {
  temporal();
  const { z } = fromRoot('zod');
  const { createWorker } = fromRoot('loopfuse/worker');
  const agent = {
    model: 'claude-sonnet-5-6',
    tools: {
      work: { description: 'Work.', input: z.object({ n: z.number() }), effect: 'read', run: work },
    },
    limits: { usd: 1000, turns: 5000 },
  };
  const worker = await createWorker({ agents: variants.map((variant) => ({ ...agent, ...variant })) });
  process.on('message', () => {
    global.gc();
    process.send({ ...process.memoryUsage(), peak: process.resourceUsage().maxRSS * 1024 });
  });
  process.send('ready');
  await worker.run();
  process.disconnect();
}

const ROLES = {
  worker: () => serve([{ name: 'scale', context: { compactAtTokens: 900_000 } }, { name: 'compacting' }]),
  /** Its one tool adds a line to the file `effects`. */
  job(effects) {
    const run = ({ n }) => (appendFileSync(effects, `${n}\n`), 'Sent.');
    const { z } = fromRoot('zod');
    const send = { description: 'Sends.', input: z.object({ n: z.number() }), effect: 'once', run };
    return serve([{ name: 'sender', tools: { send }, limits: { usd: 1 } }]);
  },
  /** The same tool, for a conversation. Each deploy has other instructions. */
  desk(instructions, effects) {
    const run = ({ n }) => (appendFileSync(effects, `${n}\n`), 'Paid.');
    const { z } = fromRoot('zod');
    const pay = { description: 'Pays.', input: z.object({ n: z.number() }), effect: 'once', run };
    return serve([{ name: 'desk', instructions, tools: { pay } }]);
  },
  /** `coder` has a workspace. `plain` runs its commands in the same sandbox, on a folder that nothing keeps. */
  workspace(disk, root) {
    process.env.TMPDIR = disk;
    const { z } = fromRoot('zod');
    const { runSandboxed } = require('../../dist/activities/workspace/sandbox');
    const run = async ({ command }) => (await runSandboxed({ root, command })).output;
    const bash = { description: 'Runs.', input: z.object({ command: z.string() }), run };
    const forRun = ({ vars }) => ({ workspace: vars });
    return serve([
      { name: 'coder', tools: {}, forRun },
      { name: 'plain', tools: { bash } },
    ]);
  },
  agents: (...names) => serve(names.map((name) => ({ name }))),

  async bare() {
    const { NativeConnection, Worker } = temporal();
    await Worker.create({
      connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
      taskQueue: 'bare',
      workflowBundle: { codePath: require.resolve('../../dist/workflow-bundle.js') },
    });
    process.send('ready');
  },

  async plain(task) {
    const { Anthropic } = fromRoot('@anthropic-ai/sdk');
    const anthropic = new Anthropic({ maxRetries: 0 });
    const tools = [{ name: 'work', input_schema: { type: 'object' } }];
    const messages = [{ role: 'user', content: task }];
    process.send('ready');
    for (;;) {
      const request = { model: 'claude-sonnet-5-6', max_tokens: 8000, tools, messages };
      const { content } = await anthropic.messages.stream(request).finalMessage();
      const results = content.map(({ id, input }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: work(input),
      }));
      messages.push({ role: 'assistant', content }, { role: 'user', content: results });
    }
  },
};

void ROLES[process.argv[2]](...process.argv.slice(3));
