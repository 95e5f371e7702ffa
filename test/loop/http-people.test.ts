import { validateUIMessages } from 'ai';
import { z } from 'zod';
import { defineTool } from '../../src/agent/define';
import { textIn, toolsIn } from '../support/browser-chat';
import { chatting, refund, states, texts } from '../support/chatting';
import { call, tool } from '../support/in-process';

const ask = defineTool({
  description: 'Asks.',
  input: z.object({ question: z.string() }),
  external: true,
});

describe('people', () => {
  const approvalIn = (chat) => toolsIn(chat.lastMessage).find(({ state }) => state === 'approval-requested');

  test.each([true, false])(
    'an approval (%s) decides the call as the model made it, beside other calls',
    (approved) => {
      const tools = {
        bad: tool(() => Promise.reject(new Error('no'))),
        refund: refund(),
        note: tool(undefined, { effect: 'write' }),
      };
      const calls = [{ name: 'bad' }, { name: 'refund', input: { usd: 5 } }, { name: 'note' }];
      return chatting(
        { script: [{ text: 'Wait.', calls }, 'Done.'], tools },
        async ({ open, reload, settled, stepsOf }) => {
          await open().sendMessage({ text: 'Refund' });
          const chat = await reload();
          await chat.resumeStream();
          Object.assign(approvalIn(chat), { input: { usd: 500 } });
          await chat.addToolApprovalResponse({ id: approvalIn(chat).approval.id, approved });
          await settled(chat, 1);
          expect(texts(chat.messages)).toEqual(['Refund', 'Wait.|Done.']);
          expect(states(chat.lastMessage)).toEqual([
            'output-error',
            approved ? 'output-available' : 'output-denied',
            'output-available',
          ]);
          expect(tools.refund.runs.map(({ input }) => input)).toEqual(approved ? [{ usd: 5 }] : []);
          expect(JSON.stringify(await stepsOf('c1'))).toContain('by ann');
          expect(chat.posts).toHaveLength(1);
          await validateUIMessages({ messages: (await reload()).messages });
        },
      );
    },
  );

  test('of two tabs that decide, the first holds, and the other is brought up to date', () => {
    const tools = { refund: refund() };
    return chatting({ script: [call('refund'), 'Done.'], tools }, async ({ open, reload, settled }) => {
      const one = open();
      await one.sendMessage({ text: 'Refund' });
      const other = await reload();
      await one.addToolApprovalResponse({ id: approvalIn(one).approval.id, approved: true });
      await settled(one, 2);
      await other.addToolApprovalResponse({ id: approvalIn(other).approval.id, approved: false });
      await settled(other, 1);
      expect([other.status, textIn(other.lastMessage), states(other.lastMessage)]).toEqual([
        'ready',
        'Done.',
        ['output-available'],
      ]);
      expect(tools.refund.runs).toHaveLength(1);
    });
  });

  test('the page answers external calls, one post each, before an approval of the same turn', () => {
    const calls = [{ name: 'ask', input: { question: 'Which?' } }, { name: 'refund' }];
    return chatting(
      { script: [{ calls }, 'Done.'], tools: { ask, refund: refund() } },
      async ({ open, settled, model }) => {
        const heard = [];
        const chat = open({
          onToolCall({ toolCall: { toolName, toolCallId } }) {
            heard.push(toolName);
            void chat.addToolOutput({ tool: toolName, toolCallId, output: 'The blue one.' });
          },
        });
        await chat.sendMessage({ text: 'Refund' });
        await settled(chat, 2);
        await chat.addToolApprovalResponse({ id: approvalIn(chat).approval.id, approved: true });
        await settled(chat, 3);
        expect([heard, chat.posts.length, textIn(chat.lastMessage)]).toEqual([['ask'], 3, 'Done.']);
        expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain('The blue one.');
      },
    );
  });

  test('a message sent while a call waits withdraws it, and a late approval runs nothing', () => {
    const tools = { refund: refund() };
    return chatting({ script: [call('refund'), 'Dropped.'], tools }, async ({ open, stored, model }) => {
      const chat = open();
      await chat.sendMessage({ text: 'Refund' });
      const { id } = approvalIn(chat).approval;
      await chat.sendMessage({ text: 'Cancel that' });
      expect(texts(chat.messages)).toEqual(['Refund', '', 'Cancel that', 'Dropped.']);
      expect(states((await stored())[1])).toEqual(['output-denied']);
      await chat.addToolApprovalResponse({ id, approved: true });
      await chat.sendMessage();
      expect([chat.messages.length, states(chat.messages[1])]).toEqual([4, ['output-denied']]);
      expect([tools.refund.runs, model.requests.length]).toEqual([[], 2]);
    });
  });

  test('messages that share a reply each get it', () =>
    chatting(
      { script: [call('refund', {}, { delayMs: 2000 }), 'Dropped.'], tools: { refund: refund() } },
      async ({ open, sleep, stored }) => {
        const [chats, sending] = [[open(), open(), open()], []];
        for (const [at, chat] of chats.entries()) {
          sending.push(chat.sendMessage({ text: `m${at}` }));
          await sleep(300);
        }
        await Promise.all(sending);
        expect(chats.map((chat) => textIn(chat.lastMessage))).toEqual(['', 'Dropped.', 'Dropped.']);
        expect(texts(await stored())).toEqual(['m0', '', 'm1', 'm2', 'Dropped.']);
      },
    ));
});
