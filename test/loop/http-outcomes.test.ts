import { validateUIMessages } from 'ai';
import { ToolFailure } from '../../src/agent/define';
import { dataIn, toolsIn } from '../support/browser-chat';
import { chatting, refund } from '../support/chatting';
import { call, tool } from '../support/in-process';

const outcomes = (messages) =>
  messages.flatMap(({ parts }) =>
    parts.filter(({ type }) => type === 'data-outcome').map(({ data }) => data.outcome),
  );
const failing = (error) => tool(() => Promise.reject(error), { effect: 'once' });

test.each([
  [
    'unknown',
    new ToolFailure('timed out', { errorClass: 'transient' }),
    'It is not known whether this call took effect.',
  ],
  [
    'harmless',
    new ToolFailure('no', { errorClass: 'validation', nothingHappened: true }),
    'The tool failed.',
  ],
  ['failed', new Error('no'), 'The tool failed.'],
])('a page is told that a payment is %s, and the same after a reload', (outcome, error, errorText) =>
  chatting({ script: [call('pay'), 'Sorry.'], tools: { pay: failing(error) } }, async ({ open, stored }) => {
    const chat = open();
    await chat.sendMessage({ text: 'Pay' });
    const [part] = toolsIn(chat.lastMessage);
    expect(part.errorText).toBe(errorText);
    expect(chat.lastMessage.parts).toContainEqual({
      type: 'data-outcome',
      id: part.toolCallId,
      data: { outcome },
    });
    expect(await validateUIMessages({ messages: await stored() })).toEqual(chat.messages);
  }),
);

test('a call that was denied, one that was withdrawn and one that was paid before are told apart', () => {
  const script = [
    call('refund'),
    'No.',
    call('refund'),
    call('refund'),
    'Paid.',
    call('refund'),
    'Paid before.',
  ];
  return chatting({ script, tools: { refund: refund() } }, async ({ open, stored, settled }) => {
    const chat = open();
    const decide = async (approved) => {
      const posts = chat.posts.length;
      await chat.addToolApprovalResponse({ id: toolsIn(chat.lastMessage)[0].approval.id, approved });
      await settled(chat, posts + 1);
    };
    await chat.sendMessage({ text: 'Refund' });
    await decide(false);
    await chat.sendMessage({ text: 'Please' });
    await chat.sendMessage({ text: 'To my other card' });
    await decide(true);
    await chat.sendMessage({ text: 'Again' });
    expect(outcomes(await stored())).toEqual(['denied', 'withdrawn', 'repeated']);
  });
});

test("a stop says whether the money that ran out was a pool's", () =>
  chatting({ script: ['Hello.'], handler: { pool: 'small' } }, async ({ open, client }) => {
    await client.setPool('small', { usd: 0.000001, per: 'day' });
    const chat = open();
    await chat.sendMessage({ text: 'Hello' });
    expect(dataIn(chat.lastMessage, 'stop')).toMatchObject({ reason: 'budget', pool: true });
  }));

test('Stop withdraws a call that waits for approval', () =>
  chatting({ script: [call('refund')], tools: { refund: refund() } }, async ({ open, client, stored }) => {
    await open().sendMessage({ text: 'Refund' });
    await client.stop('c1');
    expect(outcomes(await stored())).toEqual(['withdrawn']);
  }));
