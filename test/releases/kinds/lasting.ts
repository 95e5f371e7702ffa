// Stops, edits and archives of a conversation, workspaces, and checked answers.
import { call, until } from '../../support/basics';
import { base, tools } from './parts';

export const agents = [
  { ...base, name: 'keeper', tools, context: { rolloverEvents: 40 } },
  { ...base, name: 'coder', tools, workspace: { sandbox: false } },
  {
    ...base,
    name: 'checked',
    done: ({ text }) => text === 'Done.' || 'It is not done.',
    escalate: { model: 'claude-opus-5-6' },
  },
];

const note = call('write', { file_path: 'note.txt', content: 'Kept.\n' });

export const closed = {
  escalated: { agent: 'checked', replies: ['No.', 'Not yet.', 'Nearly.'] },
  written: { agent: 'coder', replies: [note] },
};

const say = (id, { client }, messageId, content, more) =>
  client.send('keeper', id, content, { messageId, labels: { customer: 'acme' }, ...more });

export const open = {
  // Its second reply was stopped, and its third message was edited.
  'in-kept': {
    replies: [call('pay'), 'Paid.', { text: 'Too late.', delayMs: 2000 }, 'Wrong.', 'Right.'],
    start: (id, rig) => say(id, rig, 'm1', id),
    async act(id, rig) {
      const stopped = say(id, rig, 'm2', 'Wait.');
      await until(() => rig.played[id] === 3);
      await Promise.all([rig.client.stop(id), stopped]);
      await say(id, rig, 'm3', 'A slip.');
      await say(id, rig, 'm3', 'Mended.', { replace: true });
      await rig.shows(id, ({ spend }) => spend.unconfirmedUsd === 0);
    },
  },
  'in-workspace': {
    agent: 'coder',
    replies: [note, call('send')],
    act: (id, { awaitsApproval }) => awaitsApproval(id),
  },
};
