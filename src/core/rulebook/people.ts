// What the workflow says of messages, edits and answers. No run of 0.1.0 met these, so every version has them.
import { formatDuration } from '../text';

export const PEOPLE = {
  withdrawn: {
    why: 'a new message came while the call waited for a person, so the call was withdrawn.',
    advice: 'Read that message first. Make the call again only if it is still wanted.',
  },
  edited: (input: string) => `A person changed the arguments before approving this call. They are: ${input}`,
  unanswered: (ms: number) => ({
    why: `nobody answered within ${formatDuration(ms)}.`,
    advice: 'Go on without the answer, or say what you are waiting for.',
  }),
  newInstructions: (text: string) =>
    text === ''
      ? 'The instructions that were particular to this conversation no longer apply.'
      : `The instructions that are particular to this conversation have changed. They are now:\n\n${text}`,
  beingAnswered: 'The message that you are answering is repeated below. Do not redo what is already done.',
  /** How many messages a conversation remembers having taken. */
  mostTaken: 10_000,
  /** What has not been answered travels in one payload, with a turn's results. */
  backlogBytes: 768 * 1024,
};
