// The runs that a simulation mixes. Each reply depends on the turn alone, so no fault changes what the model asks for.
import { textOf } from '../../src/core/transcript/messages';
import { call } from '../support/basics';
import { talk } from '../support/talk';

const together = (...calls) => ({ calls: calls.map(([name, input]) => ({ name, input })) });
const thenDone =
  (...replies) =>
  (turn) =>
    replies[turn - 1] ?? 'Done.';

/** A tool that is called with this gives a result that is long enough to be compacted. */
export const LONG_RESULT = 99;

/** The one answer that passes the check. */
export const RIGHT = 'Right.';

/** Each try asks to pay. The first then loops, the second answers wrongly, and the third does as it is given. */
const inTries = (last) => (turn, _, transcript) => {
  const [, after = 'none'] = /(repeating itself|Its answers failed)/.exec(transcript) ?? [];
  if (transcript.includes('Write that summary')) return `Before this: ${after}.`;
  if (turn === 1) return call('pay', { n: 0 });
  return { none: call('look', { n: 0 }), 'repeating itself': 'Wrong.' }[after] ?? last;
};

/** `ends` is how it must end, if it has the money. `exactly` holds too, unless a person has interfered. */
export const KINDS = {
  chat: { ends: 'answered' },
  loop: {
    reply: () => call('knock', { n: 0 }),
    ends: 'loop',
    exactly: { turns: 4, message: 'knock repeated 4 times after a warning' },
  },
  turns: {
    limits: { turns: 3 },
    reply: (turn) => call(turn % 2 ? 'send' : 'look', { n: turn }),
    ends: 'turns',
    exactly: { turns: 3, message: 'The limit of 3 turns is used up.' },
  },
  budget: {
    limits: { usd: 0.08 },
    reply: (turn) => call('send', { n: turn }, { outputTokens: 1400 }),
    ends: 'budget',
  },
  paying: {
    reply: thenDone(
      call('pay', { n: 0 }),
      together(['put', { n: 1 }], ['send', { n: 1 }]),
      call('pay', { n: 0, again: true }),
    ),
    ends: 'answered',
    exactly: { turns: 4 },
  },
  approved: {
    reply: thenDone(together(['look', { n: 1 }], ['refund', { n: 1 }], ['refund', { n: 2 }])),
    ends: 'answered',
    exactly: { turns: 2 },
  },
  pooled: {
    pool: 'shared',
    reply: thenDone(
      call('send', { n: 1 }, { outputTokens: 1400 }),
      call('refund', { n: 2 }, { outputTokens: 1400 }),
    ),
    ends: 'answered',
    exactly: { turns: 3 },
  },
  lethal: {
    reply: thenDone(call('bomb', { n: 0 }), call('bomb', { n: 0 })),
    ends: 'answered',
    exactly: { turns: 3 },
  },
  compacting: {
    reply: (turn, _, transcript) =>
      transcript.includes('Write that summary')
        ? 'Paid and read.'
        : transcript.includes('Paid and read.')
          ? thenDone(call('pay', { n: 0 }))(turn)
          : together(['pay', { n: 0 }], ['look', { n: LONG_RESULT }]),
    ends: 'answered',
    exactly: { turns: 4 },
  },
  escalating: { agent: 'checked', reply: inTries(RIGHT), ends: 'answered', exactly: { escalations: 2 } },
  unfinished: { agent: 'checked', reply: inTries('Wrong.'), ends: 'not_done', exactly: { escalations: 2 } },
  thrifty: {
    agent: 'checked',
    limits: { usd: 0.1 },
    reply: inTries({ text: RIGHT, outputTokens: 1000 }),
    ends: 'answered',
  },
  delegating: {
    pool: 'shared',
    reply: (turn, id) =>
      thenDone(
        together(['reader', { task: `reading ${id}` }], ['reader', { task: `reading ${id}` }]),
        call('payer', { task: `charging ${id}` }),
        call('payer', { task: `charging ${id}` }),
      )(turn),
    ends: 'answered',
    exactly: { turns: 4 },
  },
};

export const SUBAGENT_KINDS = {
  reading: { reply: thenDone(together(['look', { n: 1 }], ['look', { n: 2 }]), '{"read":2}') },
  charging: { reply: thenDone(call('pay', { n: 0 })) },
};

/** How a request for a summary begins once the model has met the others with calls. */
const EXCERPT = /^user: /;

/** Every task is "KIND ID", where ID is that of the run at the top. */
export function taskOf({ messages }) {
  // Once the first message has been replaced, a note of its effects can come before it.
  const texts = messages.map(({ content }) => textOf(content).replace(EXCERPT, ''));
  return (texts.find((text) => !text.startsWith('[loopfuse]')) ?? texts[0]).split(/\s/);
}

export function replyTo(cue) {
  const { request, turn } = cue;
  const [kind, id] = taskOf(request);
  if (kind === 'chat') return talk(cue);
  if (EXCERPT.test(textOf(request.messages[0].content))) return 'Nothing is done yet.';
  return (KINDS[kind] ?? SUBAGENT_KINDS[kind]).reply(turn, id, JSON.stringify(request.messages));
}
