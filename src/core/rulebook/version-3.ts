// What version 3 added. A run of an earlier version lacks it, so it is off for that run.

export const ADDED_3 = {
  /** What the model is told as its limits run out. */
  reminders: {
    /** How much of a limit is gone when it is told. */
    percents: [70, 90],
    says: {
      passed: (percent: number, what: string, left: string) =>
        `You have used ${percent}% of your ${what}, with ${left} left.`,
      raised: (what: string, left: string) => `You now have more ${what}: ${left} left.`,
      lifted: (what: string) => `Your ${what} are no longer limited.`,
      ofReply: (what: string) => `${what} for this reply`,
      /** Below the first percentage, and from each on. */
      advice: [
        'There is no need to hurry.',
        'Do what matters most first.',
        'Finish now, and say what is not done.',
      ],
      keepToYourself: 'Do not mention these figures.',
    },
  },
  /** The answer to a reply that writes a call in its text. */
  writtenCall:
    'Your last reply wrote a tool call as text, so it was discarded and nothing ran. Make it as a real tool call. ' +
    'If you only meant to show it, say that it is an example, and put it in a code block.',
};
