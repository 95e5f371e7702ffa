// A scripted model for conversations under faults, and what its requests show of the messages that reached it.
// Every message is "chat ID N WISH". A reply depends on the request alone, so no fault changes what the model asks for.
import { textOf } from '../../src/core/transcript/messages';
import { call } from './basics';

/** An edit adds this to a call's `n`. */
export const EDIT = 1000;

/** The model's turns for each wish, before it answers. */
export const WISHES = {
  hello: () => [],
  photo: () => [],
  refund: (n) => [{ calls: ['refund', 'send'].map((name) => ({ name, input: { n } })) }],
  ask: (n) => [call('ask', { n })],
  charge: (n) => [call('charge', { n }), call('charge', { n })],
  ramble: (n) => [call('look', { n }, { text: `Well${'.'.repeat(4000)}` })],
  spin: (n) => Array(9).fill(call('look', { n })),
};

export const wording = (id, n, wish) => `chat ${id} ${n} ${wish}`;
export const answerTo = (n) => `The answer to ${n}.`;

const SUMMARY = /So far: (\[.*\])\./;
const blocksIn = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

/** The messages in a request, in order, each with the turns that it has had. A summary keeps this list. */
export function heardIn({ messages }) {
  let heard = [];
  let restated = [];
  for (const message of messages) {
    const text = textOf(message.content);
    const [, summary] = SUMMARY.exec(text) ?? [];
    const [, n, wish] = /\bchat \S+ (\d+) (\w+)/.exec(text) ?? [];
    if (summary) heard = JSON.parse(summary);
    else if (message.role === 'assistant') {
      restated = [];
      if (blocksIn(message).some(({ type }) => type === 'tool_use')) heard.at(-1).turns += 1;
    } else if (text.includes('is repeated below')) restated = heard.map((each) => each.n);
    else if (n && restated.includes(Number(n))) restated = restated.filter((each) => each !== Number(n));
    else if (n) heard.push({ n: Number(n), wish, turns: 0 });
  }
  return heard;
}

/** No two answers are the same, so an answer that is paid for again can be told from the first. */
export function talk({ request, call: serial }) {
  const heard = heardIn(request);
  if (textOf(request.messages.at(-1).content).includes('Write that summary'))
    return `So far: ${JSON.stringify(heard)}.`;
  const { n, wish, turns } = heard.at(-1);
  return WISHES[wish](n)[turns] ?? `Re ${n}, in request ${serial}.`;
}

/** Each call in these requests that has a result, as its tool, its `n` and that result. */
export function resultsAmong(requests) {
  const blocks = requests.flatMap(({ messages }) => messages.flatMap(blocksIn));
  const calls = new Map(blocks.filter(({ type }) => type === 'tool_use').map((block) => [block.id, block]));
  return blocks
    .filter(({ type }) => type === 'tool_result')
    .map(({ tool_use_id: id, content }) => ({
      tool: calls.get(id).name,
      n: calls.get(id).input.n,
      text: textOf(content),
    }));
}

/**
 * What went wrong in a conversation that has answered its last message. Each of `sent` has its `n`, and `after`, the
 * numbers of the messages that had been accepted when it was first sent. `ran` says whether a call had its effect.
 * Where messages were replaced, `lines` has the conversation as it stood after each message, and `sent` those that stay.
 */
export function* mishaps(requests, sent, ran, lines) {
  const orders = requests.map((request) => heardIn(request).map(({ n }) => n));
  const last = orders.at(-1) ?? [];
  for (const { n, after } of sent) {
    if (!last.includes(n)) yield 'messages: one was lost';
    else if (after.some((earlier) => last.indexOf(earlier) > last.indexOf(n)))
      yield 'messages: one overtook another';
    if (orders.some((order) => order.indexOf(n) !== order.lastIndexOf(n))) yield 'messages: one was doubled';
  }
  const begins = (order) => (line) => order.every((n, at) => n === line[at]);
  if (!orders.every((order) => (lines ?? [last]).some(begins(order)))) yield 'messages: their order changed';
  if (lines && !begins(last)(lines.at(-1))) yield 'messages: a replaced one stayed';

  for (const { tool, n, text } of resultsAmong(requests)) {
    if (text.includes('withdrawn') && (ran(tool, n) || ran(tool, n + EDIT)))
      yield 'effects: a withdrawn call ran';
    if (tool === 'ask' && text.startsWith('ok') && !text.includes(answerTo(n)))
      yield "messages: a call got another's answer";
    if (text.startsWith('ok') && ran(tool, n + EDIT) && !text.includes('changed the arguments'))
      yield 'effects: the model was not told of an edit';
  }
}
