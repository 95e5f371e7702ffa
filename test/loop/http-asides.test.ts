import { validateUIMessages } from 'ai';
import { toolsIn } from '../support/browser-chat';
import { chatting, refund } from '../support/chatting';
import { call } from '../support/in-process';

const shown = ({ parts }) =>
  parts.flatMap(({ type, text, url, title }) =>
    /^(text|reasoning|source)/.test(type) ? `${type}: ${text ?? url ?? title}` : [],
  );

const web = (url) => ({ type: 'web_search_result_location', url, title: 'Page', cited_text: 'x' });
const citations = [
  web('https://example.com/a'),
  web('https://example.com/a'),
  web('javascript:alert(1)'),
  { type: 'page_location', document_index: 0, document_title: 'terms.pdf', cited_text: 'x' },
];
const script = [
  {
    ...call('refund'),
    thinking: 'It is due.',
    content: [{ type: 'text', text: 'By the terms.', citations }],
  },
  { thinking: 'It went well.', text: 'Refunded.' },
];
const all = [
  'reasoning: It is due.',
  'text: By the terms.',
  'source-url: https://example.com/a',
  'source-document: Page',
  'source-document: terms.pdf',
  'reasoning: It went well.',
  'text: Refunded.',
];

test.each([true, false])('sources, and thinking if %s, come once, live and after a reload', (reasoning) =>
  chatting({ script, tools: { refund: refund() }, handler: { reasoning } }, async (rig) => {
    const chat = rig.open();
    await chat.sendMessage({ text: 'Refund me' });
    await chat.addToolApprovalResponse({ id: toolsIn(chat.lastMessage)[0].approval.id, approved: true });
    await rig.settled(chat, 2);
    const [, stored] = await validateUIMessages({ messages: await rig.stored() });
    const expected = all.filter((part) => reasoning || !part.startsWith('reasoning'));
    expect([shown(chat.lastMessage), shown(stored)]).toEqual([expected, expected]);
  }),
);

test('thinking reaches the page while the model is at work, in a chat that began without it', () => {
  const slow = { thinking: 'Let me see.', text: 'One two three four five six.', chunkMs: 1000 };
  return chatting({ script: ['Hello.', slow], handler: { reasoning: true } }, async (rig) => {
    await rig.client.send(rig.agent, 'c1', 'Hi', { vars: { user: 'ann' } });
    const seen = [];
    const chat = rig.open({
      onChange: (message) => seen.push([rig.world.clock.now(), shown(message).join()]),
    });
    await chat.sendMessage({ text: 'Think' });
    expect(shown(chat.lastMessage)).toEqual(['reasoning: Let me see.', `text: ${slow.text}`]);
    expect(seen.find(([, parts]) => parts.includes('reasoning'))[0]).toBeLessThan(seen.at(-1)[0] - 500);
  });
});
