// One conversation of the sweep: two senders who send everything twice, and a person who edits, answers and withdraws.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { sleep } from '../support/basics';
import { answerTo, EDIT, mishaps, resultsAmong, wording } from '../support/talk';

/** What each of the two sends while the other does, which may withdraw a call. Then one goes on alone. */
const TOGETHER = [
  ['refund', 'charge'],
  ['hello', 'ask'],
];
const THEN_ALONE = ['refund', 'ask', 'hello'];

/** Gives what was broken, and adds what it did to `tally`. */
export async function converse(rig, tally, signal) {
  const { client } = rig;
  const id = `chat-${randomUUID()}`;
  const sent = [];
  const broken = [];
  const answered = [];

  /** Tries again while the server is down. */
  const persist = (act) =>
    act().catch((error) => {
      if (error.name === 'UsageError' || signal.aborted) throw error;
      return sleep(1000).then(() => persist(act));
    });
  const send = ({ n, wish }) =>
    persist(() => client.send(rig.agent.name, id, wording(id, n, wish), { messageId: `m${n}`, signal }));

  async function decide({ pendingApprovals, pendingCalls }) {
    const [{ id: call, input } = {}] = pendingApprovals ?? pendingCalls ?? [];
    if (!call) return sleep(1000);
    const act = pendingCalls
      ? () => client.answer(id, call, answerTo(input.n)).then(() => answered.push(input.n))
      : () => client.approve(id, call, { input: { n: input.n + EDIT } });
    // The other sender may have decided it, or withdrawn it.
    await persist(act).catch(() => undefined);
  }

  async function say(wish) {
    const message = { n: sent.length, wish, after: sent.filter(({ reply }) => reply).map(({ n }) => n) };
    sent.push(message);
    let replies;
    while ((replies = await Promise.all([send(message), send(message)])).some(isWaiting))
      await decide(replies.find(isWaiting));
    [message.reply] = replies;
    if (message.reply.status !== 'answered') broken.push(`a message ended as ${message.reply.message}`);
    if (!isDeepStrictEqual(...replies)) broken.push('messages: one was given two replies');
  }

  const inTurn = async (wishes) => {
    for (const wish of wishes) await say(wish);
  };
  await Promise.all(TOGETHER.map(inTurn));
  await inTurn(THEN_ALONE);

  const requests = rig.requestsOf(id).map(({ body }) => body);
  for (const message of sent)
    if (!isDeepStrictEqual(await send(message), message.reply))
      broken.push('messages: one was given two replies');
  if (rig.requestsOf(id).length > requests.length) broken.push('messages: one was billed again');

  const ran = (tool, n) => rig.effects.has(`${id} ${tool} ${n}`);
  const results = resultsAmong(requests);
  if (sent.some(({ n }) => ran('refund', n))) broken.push('effects: an edited call ran as the model gave it');
  if (answered.some((n) => !results.some(({ text }) => text.includes(answerTo(n)))))
    broken.push('messages: an answer was lost');
  const found = [...mishaps(requests, sent, ran)];
  tally.conversations += 1;
  tally.messages += sent.length;
  tally.lost += found.filter((breach) => breach.endsWith('one was lost')).length;
  tally.doubled += found.filter((breach) => breach.endsWith('one was doubled')).length;
  tally.edits += sent.filter(({ n }) => ran('refund', n + EDIT)).length;
  tally.answers += answered.length;
  tally.withdrawn += new Set(results.filter(({ text }) => text.includes('withdrawn')).map(({ n }) => n)).size;
  return [...broken, ...found, ...rig.breaches(await persist(() => client.show(id)))];
}

const isWaiting = ({ status }) => status === 'waiting';
