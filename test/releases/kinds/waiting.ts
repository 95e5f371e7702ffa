// Runs that wait for a person, for money or for a subagent. Each has made a `once` call, or its subagent has.
import { call, until } from '../../support/basics';
import { base, calls, HANGS, tools } from './parts';

export const agents = [{ ...base, name: 'clerk', tools, subagents: [{ ...base, name: 'payer', tools }] }];

/** Two runs in a pool that can lend to both, until the second has paid for a long reply. */
function rivals(name) {
  const pool = { name, usd: 0.37 };
  return {
    holder: { agent: 'clerk', pool, replies: [calls(['pay'], ['slow'])] },
    waiter: { agent: 'clerk', pool, replies: [call('pay', {}, { outputTokens: 4000 })] },
  };
}

const holdsLoan = (id, { shows }) => shows(id, ({ toolCalls }) => toolCalls === 1);
const awaitsMoney = (id, { shows }) => shows(id, ({ message }) => message.includes('waiting for money'));

const [past, present] = [rivals('contested'), rivals('short')];

export const closed = {
  'cancelled-awaiting-approval': {
    agent: 'clerk',
    replies: [call('pay'), calls(['send', { n: 1 }], ['send', { n: 2 }], ['look'])],
    act: (id, { client, awaitsApproval }) => awaitsApproval(id).then(() => client.cancel(id)),
  },
  'cancelled-holding-loan': { ...past.holder, act: holdsLoan, endsWithNext: true },
  'cancelled-awaiting-money': {
    ...past.waiter,
    async act(id, rig) {
      await awaitsMoney(id, rig);
      await rig.client.cancel(id);
      await rig.client.wait(id);
      await rig.client.cancel('cancelled-holding-loan');
    },
  },
};

export const open = {
  'in-approval': {
    agent: 'clerk',
    replies: [call('pay'), call('send', { n: 0 })],
    act: (id, { awaitsApproval }) => awaitsApproval(id),
  },
  'in-approvals': {
    agent: 'clerk',
    replies: [call('pay'), calls(...[1, 2, 3].map((n) => ['send', { n }]))],
    async act(id, { client, handle, awaitsApproval }) {
      await awaitsApproval(id);
      await client.approve(id, 'call-2-2');
      await until(async () => (await handle(id).query('report')).pendingApprovals.length === 2);
    },
  },
  'in-subagent': { agent: 'clerk', replies: [call('payer', { task: 'in-subagent/payer-1.1' })] },
  'in-subagent/payer-1.1': {
    replies: [call('pay'), HANGS],
    // Its parent starts it.
    start() {},
    act: (id, { played }) => until(() => played[id] === 2),
  },
  'in-loan': { ...present.holder, act: holdsLoan },
  'in-pool-wait': { ...present.waiter, act: awaitsMoney },
};
