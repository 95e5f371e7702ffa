// What the workflow says of things that no run met before they were added, so every version has them.
import { formatDuration } from '../text';

export const PEOPLE = {
  withdrawn: {
    why: 'a new message came while the call waited for a person, so the call was withdrawn.',
    advice: 'Read that message first. Make the call again only if it is still wanted.',
  },
  withdrawnBelow:
    'A new message came while a call of the subagent waited for a person, so that call was withdrawn. Read the message first.',
  /** Whoever was asked to carry out a `once` call may have done so without saying. */
  mayHaveActed: 'No answer came, and whoever was asked may have carried the call out.',
  sameCall: (key?: string[]) => ({
    why: `a call ${key ? `with the same ${key.join(' and ')}` : 'like this'} was made before, and may be made only once.`,
    advice: 'Do not repeat it, in these words or others. Check its outcome another way, or go on.',
  }),
  tooDeep: (levels: number) =>
    `Invalid arguments: they were nested over ${levels} levels deep, so they were dropped and the tool did not run.`,
  recorded: 'This call was not carried out again. That is the result that it had when it was first made.',
  edited: (input: string) => `A person changed the arguments before approving this call. They are: ${input}`,
  unanswered: (ms: number) => ({
    why: `nobody answered within ${formatDuration(ms)}.`,
    advice: 'Go on without the answer, or say what you are waiting for.',
  }),
  newInstructions: (text: string) =>
    text === ''
      ? 'The instructions that were particular to this conversation no longer apply.'
      : `The instructions that are particular to this conversation have changed. They are now:\n\n${text}`,
  stopped:
    'A person stopped your reply at this point. They saw what you had written. Do not go on with it, or make the calls that did not run, unless they ask you to.',
  workspace: {
    restored: (setup?: string) =>
      `The workspace was restored before this call. Every file is as it was, apart from .git folders and what .gitignore lists, which may be missing or out of date.${setup ? ` This has run again: ${setup}` : ''}`,
    setupFailed: 'It failed. Run it yourself to see why.',
    interrupted: 'The files are as they were before this call.',
  },
  goOn: 'Go on from where you were.',
  beingAnswered: 'The message that you are answering is repeated below. Do not redo what is already done.',
  unseenFiles: 'These came with an earlier message, whose reply ended before you had seen them.',
  replaced: {
    mostListed: 100,
    bytesEach: 400,
    says: {
      effects:
        'The message above takes the place of a part of this conversation, which you no longer see. These calls were made in that part, and are not undone:',
      notCut:
        'The message above takes the place of an earlier one, and of all that followed that. Calls that were made are not undone.',
      earlier: (count: number, tools: string[]) => `- ${count} earlier calls of ${tools.join(', ')}`,
      done: 'was carried out:',
      unsure: 'may or may not have been carried out:',
      failed: 'failed, perhaps after it had an effect:',
      advice: 'Do not repeat them. Where they bear on your reply, say that they were made.',
    },
  },
  /** How many messages a conversation remembers having taken. */
  mostTaken: 10_000,
  /** What has not been answered travels in one payload, with a turn's results. */
  backlogBytes: 768 * 1024,
};
