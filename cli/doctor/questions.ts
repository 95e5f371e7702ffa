// What the doctor asks a model. Nothing of the user's agent is in it.
import { callsOf, userMessage, type Message } from '../../src/core/transcript/messages';
import type { Answer, Question } from './probe';

/** Its answer is several times the smallest cap, and still cheap where the cap is ignored. */
export const COUNT: Question = {
  prompt: {},
  messages: [userMessage('Count from 1 to 40 in digits, with spaces between them. Write nothing else.')],
};

export const PARCEL_PLACE = 'Tromsdalen';

export const USE_TOOL: Question = {
  prompt: {
    tools: [
      {
        name: 'find_parcel',
        description: 'Says where a parcel is.',
        input_schema: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
      },
    ],
  },
  messages: [
    userMessage('Call find_parcel for the parcel P7, and then tell me where it is, in a few words.'),
  ],
};

/** The reply goes back whole, so a signature that does not survive the trip shows here. */
export function withResults(after: Answer): Question {
  const { question, reply } = after;
  const results = callsOf(reply.content).map(({ id }) => ({
    type: 'tool_result' as const,
    tool_use_id: id,
    content: `It is in ${PARCEL_PLACE}.`,
  }));
  const added: Message[] = [
    { role: 'assistant', content: reply.content },
    { role: 'user', content: results },
  ];
  return { ...question, messages: [...question.messages, ...added], after };
}

/** Adds text to a request. The model's own reply may have been cut off in mid-thought, so a plain one stands in. */
export function withText(after: Answer, text: string): Question {
  const added: Message[] = [
    { role: 'assistant', content: [{ type: 'text', text: 'OK' }] },
    userMessage(`${text}\nJust say OK.`),
  ];
  return { ...after.question, messages: [...after.question.messages, ...added], after };
}

/** The text that takes the most tokens for its bytes. Each kind is sent alone, or the easier would hide the harder. */
export const AWKWARD = [
  'Y,N,Y,Y,N,N,Y,N,Y,N,N,Y,Y,Y,N,Y,N,N,Y,N,Y,Y,N,Y tɕʰi˥˩ ʂʅ35 ŋɔ21 kʰɤ214 ɕyɛ51 ʈʂʰɑŋ35 aZ9+Qx/7Kp=Lm3_Vb8-Tn1~Rw5^ ',
  'ᏣᎳᎩᐃᓄᒃᑎᑐᑦꦗꦮⵜⴰⵎⴰⵣⵉⵖⵜߒߞߏ𐌲𐌿𐍄𠜎𠱓㍿㌖㎯ﬃ⑳½Ǆ㈱🧑🏽🔬',
];

/** Real tokenizers make about a token of each of its bytes, so little of it is needed to fill a cache. */
export const filler = (bytes: number): string =>
  Array.from({ length: bytes / 2 }, (_, at) => ((at * at) % 97) % 10).join(',');
