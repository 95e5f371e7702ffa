// Checks of an answer, and new tries on another model. No earlier release had either, so every version has them.
import { formatDuration } from '../text';

export const FINISHING = {
  /** A try ends when this many of its answers have failed the check. */
  mostFailures: 3,
  verdictBytes: 8 * 1024,
  /** A try is useful if it can pay for a call that acts and one that answers, with this much for what is new to it. */
  usefulTry: { calls: 2, newTokens: 1000 },
  says: {
    unmet: (text: string) =>
      `Your answer was not accepted, since it failed the check of whether the task is done:\n\n${text}\n\nMend that, and then give your whole answer again.`,
    threw: (text: string) => `The check threw an error: ${text}`,
    late: (ms: number) => `The check did not finish within ${formatDuration(ms)}.`,
    noVerdict: (given: string) =>
      `The check returned ${given}. It must return true, or text that says what is missing.`,
    commandFailed: (command: string, output: string) => `The command must exit 0: ${command}\n${output}`,
    newTry: (why: string) =>
      `An earlier try at this did not finish, and you do not see its work. ${why}\n\nBegin again, and take another way where that one went wrong.`,
    why: {
      loop: (warning?: string) =>
        `It kept repeating itself.${warning ? ` The last warning that it got was: ${warning}` : ''}`,
      not_done: (text?: string) =>
        `Its answers failed the check of whether the task is done.${text ? ` The check last said:\n\n${text}` : ''}`,
      empty: () => 'Its replies were empty.',
      truncated: () => 'Its replies were too long, and were cut off. Work in smaller pieces.',
      output: () => 'Its answers did not fit the required schema.',
    },
    ofEffects: {
      effects: 'These calls have been made so far, and are not undone:',
      advice: 'Do not repeat them. Build on what they did, and correct it where it is wrong.',
    },
  },
};
