import { z } from 'zod';
import { compileAgents } from '../../src/agent/compile-agent';
import { TEST_PRICES } from '../support/basics';
import { RIGHT } from './kinds';

const tool = (effect, approval) => ({
  description: 'A tool.',
  input: z.object({ n: z.number() }),
  effect,
  approval,
  // The episode stands between the runner and each tool, and does its work.
  run: () => undefined,
});

const TOOLS = {
  look: tool('read'),
  put: tool('idempotent'),
  knock: tool('write'),
  send: tool('write'),
  refund: tool('write', true),
  pay: tool('once'),
  bomb: { ...tool('read'), retries: { worker_lost: 5 } },
};

const settings = {
  prices: TEST_PRICES,
  // Faults come far faster than in life, so one call can meet many of them.
  retries: { worker_lost: 20 },
  limits: { usd: 2, outputTokens: 1500 },
  timeouts: { outage: '1h' },
  context: { rolloverEvents: 40, compactAtTokens: 2000 },
};

/** The agents after so many deploys. Each changes their instructions, their model and what tells `once` calls apart. */
export function agentsAfter(deploys, models) {
  const shared = {
    ...settings,
    model: models[deploys % models.length],
    instructions: deploys ? `Deploy ${deploys}.` : undefined,
  };
  const next = { model: models[(deploys + 1) % models.length], prices: TEST_PRICES };
  const tools = { ...TOOLS, pay: { ...TOOLS.pay, key: deploys % 3 === 1 ? ['n'] : undefined } };
  return compileAgents([
    {
      ...shared,
      name: 'simulated',
      tools,
      subagents: [
        { ...shared, name: 'reader', tools: { look: tools.look }, output: z.object({ read: z.number() }) },
        { ...shared, name: 'payer', tools: { pay: tools.pay } },
      ],
    },
    {
      ...shared,
      name: 'checked',
      tools,
      done: ({ text }) => text === RIGHT || 'That is wrong.',
      escalate: [next, { effort: 'high' }],
    },
    {
      ...shared,
      name: 'chatting',
      tools: {
        look: tools.look,
        send: tools.send,
        refund: tools.refund,
        charge: { ...tools.pay, oncePer: 'message' },
        ask: { description: 'Asks.', input: tools.look.input, external: true },
      },
      done: () => true,
      escalate: next,
      vars: z.object({ customer: z.string() }),
      forRun: ({ vars }) => ({ instructions: `Serve ${vars.customer}.` }),
      // The episode hears these too.
      hooks: { onWaiting() {}, onEnd() {} },
    },
  ]);
}
