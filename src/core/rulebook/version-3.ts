// What version 3 added. A run of an earlier version lacks it, so it is off for that run.

export const ADDED_3 = {
  /** What the model is told as its limits run out. */
  reminders: {
    /** The shares of a limit at which it is told. */
    at: [0.7, 0.9],
  },
};
