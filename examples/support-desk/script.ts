// Stands in for the model when there is no key, by looking for a few words. You do not need this file.
import type { Script, ScriptedReply } from 'loopfuse/testing';
import type { Order } from './shop';

type Block = { type: string; text?: string; name?: string; content?: string | Block[] };

const ASK_FOR_PHOTO =
  'I am sorry to hear that. Could you attach a photo of the damage? If you have none, say so.';
const POLICY =
  'If something arrives damaged, tell us within thirty days, and we will refund it in full. A photo helps, but we can ' +
  'do without one, and you need not send anything back. If you have only changed your mind, post the item to us unused ' +
  'and in its box, and we will refund it on the day that it reaches us. A member of staff looks at every refund, and ' +
  'the money should reach your card within five working days.';
const call = (name: string, input = {}) => [{ name, input }];
const blocksOf = (content: Block['content'] = []): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;
const textOf = (blocks: Block[]) => blocks.flatMap(({ text }) => text ?? []).join('\n');
const isFile = ({ type }: Block) => type === 'image' || type === 'document';
// loopfuse gives the model its own notes, and what `forRun` says, as blocks of their own.
const isCustomers = (block: Block) =>
  isFile(block) || (block.type === 'text' && !/^\[loopfuse\]|Today is \w+ \w+ \d+ \d+\./.test(block.text!));

export const script: Script = ({ request }) => {
  const messages = request.messages
    .filter(({ role }) => role === 'user' || role === 'assistant')
    .map(({ role, content }) => ({ role, blocks: blocksOf(content as Block[]) }));
  const at = messages.findLastIndex(({ role, blocks }) => role === 'user' && blocks.some(isCustomers));
  const said = messages[at].blocks.filter(isCustomers);
  const results = messages
    .slice(at + 1)
    .flatMap(({ blocks }) => blocks.filter(({ type }) => type === 'tool_result'))
    .map(({ content }) => textOf(blocksOf(content)));
  const wasAsked = textOf(messages[at - 1]?.blocks ?? []) === ASK_FOR_PHOTO;
  return { chunkMs: 60, ...reply(textOf(said), said.some(isFile), wasAsked, results) };
};

function reply(words: string, hasPhoto: boolean, wasAsked: boolean, results: string[]): ScriptedReply {
  if (hasPhoto || (wasAsked && /\b(no|none|not|cannot|\w+n['’]t)\b/i.test(words)))
    return refund(hasPhoto, results);
  if (/cancel|never ?mind|forget it/i.test(words)) return { text: 'All right. I will leave it there.' };
  // A model that is stuck, so that you can see loopfuse stop it.
  if (/keep checking/i.test(words)) return { calls: call('list_orders') };
  if (/policy/i.test(words)) return { text: POLICY, chunkMs: 200 };
  if (/broke|crack|chip|damage|smash|fault|refund|return|money/i.test(words)) return { text: ASK_FOR_PHOTO };
  if (/where|when|order|deliver|arriv|track|lamp|teapot|cups/i.test(words)) {
    if (!results[0]) return { text: 'Let me look.', calls: call('list_orders') };
    const lines = ordersIn(results[0]).map(({ id, item, status }) => `${item} (${id}): ${status}`);
    return { text: `Here is where your orders stand.\n${lines.join('\n')}` };
  }
  if (/\b(thanks?|bye|cheers)\b/i.test(words)) return { text: 'You are welcome. Write again at any time.' };
  const opening = /^(hi|hello|hey)\b/i.test(words)
    ? 'Hello!'
    : `I am only a script, and have no line for “${words.slice(0, 100)}”.`;
  return { text: `${opening} I can tell you where your orders are, or refund one that arrived damaged.` };
}

function refund(hasPhoto: boolean, [listed, answer, outcome]: string[]): ScriptedReply {
  const thanks = hasPhoto ? 'Thank you for the photo.' : 'We can do without one.';
  if (!listed) return { text: `${thanks} Let me find your order.`, calls: call('list_orders') };
  const orders = ordersIn(listed).filter(({ status }) => status === 'delivered');
  if (orders.length === 0) return { text: 'Every order that has reached you is refunded already.' };
  const choices = orders.map(({ item }) => item);
  if (!answer) return { calls: call('ask_customer', { question: 'Which order is this about?', choices }) };

  const order = orders.find(({ id, item }) => RegExp(`${id}|${item.split(' ').at(-1)}`, 'i').test(answer));
  if (!order) return { text: 'I cannot match that to a delivered order, so I have refunded nothing.' };
  const { id, usd } = order;
  if (!outcome) return { text: 'I can refund that in full.', calls: call('refund', { order: id, usd }) };
  if (/^error: (permission|validation)/.test(outcome))
    return { text: 'I have made no new refund. Is there anything else I can do?' };
  if (!outcome.startsWith('ok'))
    return { text: 'I could not confirm that refund, so I will not send it again.' };
  return {
    chunkMs: 300,
    text:
      `Your refund of $${usd} is on its way, and should reach your card within five working days. ` +
      'There is no need to send anything back. I am sorry that it arrived like that.',
  };
}

const ordersIn = (result: string): Order[] => JSON.parse(/\[.*\]/s.exec(result)?.[0] ?? '[]');
