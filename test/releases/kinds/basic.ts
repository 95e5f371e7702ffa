// Each way in which a run ends, and two that are left open in a model call.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { call, sleep, TEST_PRICES, until } from '../../support/basics';
import { base, HANGS, tools } from './parts';

export const agents = [
  { ...base, name: 'plain', tools, subagents: [{ ...base, name: 'helper' }] },
  { ...base, name: 'lander', tools, wrapUp: true, limits: { usd: 0.2 } },
  { ...base, name: 'long', tools, context: { rolloverEvents: 30, compactAtTokens: 1000 } },
  {
    ...base,
    name: 'typed',
    output: z.object({ n: z.number() }),
    fallbackModel: { model: 'claude-opus-5-6', prices: TEST_PRICES },
  },
  {
    ...base,
    name: 'connected',
    mcpServers: { s: { command: process.execPath, args: [join(__dirname, '../../support/mcp-server.js')] } },
  },
];

const looks = (count, reply) => Array.from({ length: count }, (_, n) => call('look', { n }, reply));
const limited = (seconds) => ({ error: { status: 429, headers: { 'retry-after': `${seconds}` } } });

export const closed = {
  answered: {
    agent: 'plain',
    replies: [
      { thinking: 'so', calls: ['look', 'look', 'pay', 'flaky'].map((name, n) => ({ name, input: { n } })) },
    ],
  },
  loop: { agent: 'plain', replies: Array(4).fill(call('look')) },
  budget: { agent: 'lander', replies: looks(4, { outputTokens: 3000 }) },
  failed: { agent: 'plain', replies: [limited(0.2), { fault: 'drop' }, { error: { status: 401 } }] },
  awkward: {
    agent: 'plain',
    replies: [
      { outputTokens: 9000 },
      {},
      { text: 'Wait.', stopReason: 'pause_turn' },
      call('status'),
      call('status'),
    ],
  },
  long: { agent: 'long', replies: looks(9) },
  typed: { agent: 'typed', replies: [{ stopReason: 'refusal' }, 'Not JSON.', '{"n": 1}'] },
  connected: { agent: 'connected', replies: [call('s__count'), call('s__count')] },
  parent: {
    agent: 'plain',
    replies: [{ calls: [1, 2].map((n) => ({ name: 'helper', input: { task: `Part ${n}.` } })) }],
  },
  pooled: { agent: 'plain', replies: looks(2), pool: { name: 'team', usd: 5 } },
  approved: {
    agent: 'plain',
    replies: [call('send')],
    async act(id, { client, handle, awaitsApproval }) {
      await awaitsApproval(id);
      await client.steer(id, 'Be brief.');
      await handle(id).query('report');
      await client.approve(id);
    },
  },
  cancelled: {
    agent: 'plain',
    replies: [call('slow')],
    act: (id, { client, shows }) => shows(id, ({ turns }) => turns).then(() => client.cancel(id)),
  },
  terminated: {
    agent: 'plain',
    replies: [call('pay'), HANGS],
    act: (id, { handle, played }) => until(() => played[id] === 2).then(() => handle(id).terminate()),
  },
  resumed: {
    agent: 'plain',
    replies: [call('pay'), { error: { status: 401 } }, call('pay')],
    act: (id, { client }) => client.wait(id).then(() => client.resume(id, { message: 'Again.' })),
  },
  reset: {
    agent: 'plain',
    replies: looks(1),
    async act(id, { client, temporal }) {
      await client.wait(id);
      await temporal.workflowService.resetWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId: id },
        workflowTaskFinishEventId: 4,
        requestId: randomUUID(),
      });
    },
  },
};

const inSecondCall = (id, { played }) => until(() => played[id] === 2).then(() => sleep(1000));

export const open = {
  'in-call': { agent: 'plain', replies: [call('look', {}, { thinking: 'so' }), HANGS], act: inSecondCall },
  // Last, since its refusal closes the worker's gate.
  'in-backoff': { agent: 'plain', replies: [call('pay'), limited(20)], act: inSecondCall },
};
