// The same scenarios on Temporal and in process must leave the same journals, so that the stand-in cannot drift.
import { z } from 'zod';
import { temporalStore } from '../../src/client/temporal/store';
import { lineage, newest } from '../../src/history/journal/executions';
import * as real from '../support/harness';
import * as inProcess from '../support/in-process';

const { anAgent, call, tool } = inProcess;
const calls = (...names) => ({ calls: names.map((name, n) => ({ name, input: { n } })) });
const untilAborted = (_, { signal }) => new Promise((resolve) => signal.addEventListener('abort', resolve));
const busy = () =>
  Promise.reject(Object.assign(new Error('Busy.'), { status: 503, headers: { 'retry-after-ms': '50' } }));
const limited = { error: { status: 429, headers: { 'retry-after-ms': '50' } } };

/** Each gives an agent and its script, and perhaps what a person does once the run has started. */
const SCENARIOS = {
  'tools, retries and a loop': () => ({
    script: [limited, calls('look', 'pay', 'flaky', 'missing'), call('pay', { n: 1 }), call('look')],
    tools: {
      look: tool(),
      pay: tool(undefined, { effect: 'once' }),
      flaky: tool(busy, { effect: 'idempotent' }),
    },
  }),
  'a broken stream, a typed answer and a fallback': () => ({
    script: [{ text: 'Half', fault: 'overloaded' }, 'Not JSON.', '{"n":1}'],
    retries: { transient: 0 },
    fallbackModel: 'claude-opus-5-6',
    output: z.object({ n: z.number() }),
  }),
  'a budget stop, a wrap-up and a resume': () => ({
    script: ({ request, turn }) =>
      request.tool_choice || turn > 3 ? 'Enough.' : call('look', { turn }, { outputTokens: 3000 }),
    tools: { look: tool() },
    limits: { usd: 0.2 },
    wrapUp: true,
    act: ({ client, id }) =>
      client.wait(id).then(() => client.resume(id, { limits: { usd: 1 }, message: 'Go on.' })),
  }),
  'approvals and a steer': () => ({
    script: [calls('send', 'send'), 'Done.'],
    tools: { send: tool(undefined, { effect: 'write', approval: true }) },
    async act({ client, id, until }) {
      await until(async () => (await client.show(id)).pendingApprovals);
      await client.steer(id, 'Be brief.');
      await client.deny(id, 'call-1-1', 'No.');
      await client.approve(id, 'call-1-2');
    },
  }),
  'a conversation, with an edit, an external call and a withdrawal': () => ({
    script: ['Hello.', call('pay', { n: 9 }), call('ask'), 'Paid.', call('pay'), 'Withdrawn.'],
    tools: {
      pay: tool(undefined, { effect: 'once', oncePer: 'message', approval: true }),
      ask: { description: 'Asks.', input: z.object({}), external: true },
    },
    start: ({ client, id }) => client.send(id, id, 'Hi.', { messageId: 'm1' }),
    async act({ client, id, until }) {
      const send = (messageId) => client.send(id, id, `Message ${messageId}.`, { messageId });
      await send('m2');
      await client.approve(id, 'call-2-1', { input: { n: 4 }, by: 'lead' });
      await until(async () => (await client.show(id)).pendingCalls);
      await client.answer(id, 'call-3-1', 'Blue.');
      await client.wait(id);
      for (const messageId of ['m2', 'm3', 'm4']) await send(messageId);
    },
  }),
  'a subagent on a pool': () => ({
    script: [call('helper', { task: 'Pay.' }), call('pay'), 'Paid.', 'Done.'],
    subagents: [anAgent({ name: 'helper', tools: { pay: tool(undefined, { effect: 'once' }) } })],
    pool: 'parity',
    children: ['helper-1.1'],
  }),
  'a compaction and rollovers': () => ({
    script: [call('look', { n: 1 }), call('look', { n: 2 }), 'In short.', call('look', { n: 3 }), 'Done.'],
    tools: { look: tool(({ n }) => 'x'.repeat(n === 1 ? 8000 : n)) },
    context: { compactAtTokens: 2000, rolloverEvents: 22 },
  }),
  ...Object.fromEntries(
    ['cancel', 'terminate'].map((how) => [
      `a ${how} in a tool, and a resume`,
      (slow = tool(untilAborted, { effect: 'write' })) => ({
        script: [calls('slow', 'slow'), 'Done.'],
        tools: { slow },
        async act({ client, id, until, terminate }) {
          await until(() => slow.runs.length);
          await (how === 'cancel' ? client.cancel(id) : terminate(id));
          await client.wait(id);
          await client.resume(id);
        },
      }),
    ]),
  ),
};

const VARYING =
  /^(runId|idempotencyKey|serial|at|period|since|expiresAt|(elapsed|working|deadline|timeout|time)Ms|time)$/;

/** Leaves out ids that are random, times that are measured, and stacks, which have the runtime's own frames. */
function steady(key, value) {
  if (key === 'steps') return value.map(([, ...step]) => step);
  if (key === 'effects') return value && Object.keys(value);
  return VARYING.test(key) || key === 'nonce' || key === 'stack' ? undefined : value;
}

async function journalOf(store, id) {
  const entries = [];
  for (const execution of await lineage(store, await newest(store, id))) {
    const { status } = await store.describe(execution.workflowId, execution.runId);
    const own = [];
    const results = new Map();
    for await (const entry of store.entries(execution).backwards()) {
      if (entry.kind === 'result') results.set(entry.key, entry);
      if (!entry.input) continue;
      const outcome = await results.get(entry.key)?.output(entry.activityId);
      own.unshift({
        kind: entry.kind,
        name: entry.name,
        input: await entry.input(),
        [entry.name === 'readEffects' ? 'effects' : 'outcome']: outcome,
      });
    }
    // A signal can arrive before or after the result of the activity that brings it about.
    entries.push({ status, entries: own.sort((a, b) => a.kind.localeCompare(b.kind)) });
  }
  return JSON.parse(JSON.stringify(entries, steady));
}

function play(serving, scenario, id, bind) {
  const { start, act, pool, children = [], ...options } = scenario();
  return serving({ ...options, name: id }, async (given) => {
    const { client, store, ...rest } = bind(given);
    if (pool) await client.setPool(pool, { usd: 5 });
    await (start?.({ client, id }) ?? client.submit(id, 'Go.', { id, pool }));
    await act?.({ client, id, ...rest });
    const { workingMs, ...report } = await client.wait(id);
    const ids = [id, ...children.map((child) => `${id}/${child}`)];
    const requests = given.model.requests.map(({ body, usd }) => ({ body, usd }));
    return { report, requests, journals: await Promise.all(ids.map((each) => journalOf(store, each))) };
  });
}

test.concurrent.each(Object.keys(SCENARIOS).map((name, n) => [name, `parity-${n}`]))(
  '%s',
  async (name, id) => {
    const onTemporal = await play(real.serving, SCENARIOS[name], id, () => ({
      client: real.client,
      store: temporalStore(real.temporal),
      until: real.until,
      terminate: (id) => real.temporal.workflow.getHandle(id).terminate(),
    }));
    const standIn = await play(inProcess.serving, SCENARIOS[name], id, ({ world, client, until }) => ({
      client,
      store: world.store,
      until,
      terminate: (id) => world.terminate(id),
    }));
    expect(onTemporal.requests.length).toBeGreaterThan(1);
    expect(standIn).toEqual(onTemporal);
  },
);
