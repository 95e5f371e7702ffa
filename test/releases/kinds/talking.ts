// Conversations, people in the loop, and attachments.
import { z } from 'zod';
import { call } from '../../support/basics';
import { image, png, text } from '../../support/files';
import { base, tool, tools } from './parts';

export const ask = { description: 'Asks.', input: z.looseObject({}), external: true };

export const agents = [
  {
    ...base,
    name: 'desk',
    tools: { ...tools, ask, refund: tool('once', { approval: true, oncePer: 'message' }) },
    vars: z.object({ customer: z.string().default('c-1') }),
    forRun: ({ vars }) => ({ instructions: `Serve ${vars.customer}.` }),
    hooks: { beforeTool() {}, afterTool() {}, onWaiting() {}, onEnd() {} },
  },
];

export const PHOTO = png();

const say = (id, { client }, messageId, content = id) => client.send('desk', id, content, { messageId });
const start = (id, rig) => say(id, rig, 'm1');

export const closed = {
  edited: {
    agent: 'desk',
    replies: [call('refund', { usd: 90 })],
    async act(id, { client, awaitsApproval }) {
      await awaitsApproval(id);
      await client.approve(id, 'call-1-1', { input: { usd: 40 }, by: 'lead' });
    },
  },
  attached: { start: (id, { client }) => client.submit('desk', [text(id), image(PHOTO)], { id }) },
};

export const open = {
  // Its second message withdrew a call, and its third was sent twice and has a photo.
  'in-conversation': {
    replies: [call('refund', { usd: 90 }), 'Withdrawn.', 'Seen.'],
    start,
    async act(id, rig) {
      await say(id, rig, 'm2', 'Cancel that.');
      await Promise.all([1, 2].map(() => say(id, rig, 'm3', [text('Look.'), image(PHOTO)])));
    },
  },
  'in-question': {
    replies: [call('refund', { usd: 90 }), call('ask', { question: 'Which?' })],
    start,
    async act(id, { client, shows }) {
      await client.approve(id, 'call-1-1', { input: { usd: 40 } });
      await shows(id, ({ pendingCalls }) => pendingCalls);
    },
  },
};
