// A real worker that tells the rig each boundary it reaches, and waits there, so that it can be killed on the spot.
const { activityInfo, Context } = require('@temporalio/activity');
const { DefaultLogger, Runtime } = require('@temporalio/worker');
const { defineTool } = require('loopfuse');
const { createWorker } = require('loopfuse/worker');
const { z } = require('zod');

const { rig, address, agent, formats } = JSON.parse(process.argv[2]);
const tell = (event) => fetch(rig, { method: 'POST', body: JSON.stringify({ pid: process.pid, ...event }) });
const at = (boundary, run = activityInfo().workflowExecution.workflowId) => tell({ boundary, run });

const MISCHIEF = {
  block: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15_000),
  throw: () =>
    setTimeout(() => {
      throw new Error('Thrown from a timer.');
    }, 50),
};

const tool = (name, effect, approval) =>
  defineTool({
    description: name,
    input: z.object({ n: z.number() }),
    effect,
    approval,
    run: async ({ n }) => {
      await at('before-effect');
      const [top] = activityInfo().workflowExecution.workflowId.split(/[/~]/);
      await tell({ effect: `${top} ${name} ${n}` });
      MISCHIEF[await (await at('after-effect')).text()]?.();
      return `${name} ${n} done`;
    },
  });

/** Outside the activity nothing heartbeats, and a run that is kept there must not be given up before the kill. */
async function outside(boundary) {
  const context = Context.current();
  const heartbeats = setInterval(() => context.heartbeat(), 1000);
  await at(boundary).finally(() => clearInterval(heartbeats));
}

const boundaries = ({ info }) => ({
  inbound: {
    async execute(input, next) {
      const isModel = info.activityType.startsWith('loopfuse.callModel');
      if (isModel) await outside('before-request');
      if (info.activityType === 'loopfuse.copyContext') await outside('rollover');
      const output = await next(input);
      if (isModel) await outside('after-reply');
      // Its timer starts as soon as this activity has completed.
      if (input.args[0].standing?.message.startsWith('waiting')) setTimeout(() => at('backoff'), 400);
      return output;
    },
  },
});

Runtime.install({ logger: new DefaultLogger('ERROR') });
const tools = {
  look: tool('look', 'read'),
  knock: tool('knock', 'write'),
  send: tool('send', 'write'),
  pay: tool('pay', 'once'),
  refund: tool('refund', 'write', true),
  charge: { ...tool('charge', 'once'), oncePer: 'message' },
  ask: defineTool({ description: 'ask', input: z.object({ n: z.number() }), external: true }),
};
const subagents = agent.subagents?.map(({ tool, ...child }) => ({
  ...child,
  tools: { [tool]: tools[tool] },
}));
const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: apiKey } = process.env;
const MODELS = {
  responses: () => require('@ai-sdk/openai').createOpenAI({ baseURL: `${url}/v1`, apiKey })('gpt-5.6'),
  gemini: () =>
    require('@ai-sdk/google').createGoogleGenerativeAI({ baseURL: `${url}/v1beta`, apiKey })(
      'gemini-3.8-flash',
    ),
};
const others = formats.map((format) => ({
  ...agent,
  tools,
  name: `${agent.name}-${format}`,
  model: MODELS[format](),
}));
createWorker({
  address,
  agents: [{ ...agent, tools, subagents }, ...others],
  onText: ({ offset, run }) => offset === 0 && at('mid-stream', run),
  temporal: { interceptors: { activity: [boundaries] } },
})
  .then((worker) => Promise.all([worker.run(), tell({ boundary: 'ready' })]))
  .then(() => process.exit());
