// What version 3 added to the loop guard.
import { anyOf } from './version-2';

/** Names are matched as lower-case words with spaces between. */
export const GUARD_3 = {
  /** The arguments that only explain a call. A model words these anew each time. */
  explanations: {
    always:
      /\b(reasons?|reasoning|rationale|justification|explanation|why|thoughts?|thinking|intent|purpose)( for \w+)?$/,
    /** These can also be what a call writes, so they explain only one that reads or has an `action`. */
    perhaps:
      /\b(desc|description|summary|notes?|comments?|remarks?|title|label|goal|objective|plan|message)$/,
    action: /^(\w+ )?(commands?|cmd|command line|argv|code|script|sql|query|pattern|regex)$/,
    /** The name of a tool that reads. */
    reader: /\b(read|get|list|ls|view|search|grep|glob|find|fetch|look ?up)\b/,
  },
  failures: {
    /** Many tools return a failed command's output as a success. */
    sign: anyOf(
      'im',
      /\b(exit(ed)?|return(ed)?)([ _]?(with|non-zero|exit|code|status)){1,5}\W{1,4}[1-9]/,
      /: (command not found|not found|no such file|permission denied|can(not|'t) (open|access|execute))/,
      /^(can(not|'t) open|(fatal|\w{0,30}error):|traceback \(most recent|fail(ed)?\b)/,
    ),
    /** A bare tally, such as "1 failed", may be of another failure each time. */
    tally:
      /^(\W*\b(\d+|tests?|passed|passing|fail(ed|ing|ures?)?|errors?|skipped|total|of|in|exit|code)\b){1,20}\W*$/i,
    /** The line that says most of a failure. */
    telling: /\b(can(not|'t)|could not|unable|no such|not found|denied|refused)\b|(error|exception|fatal): /i,
    excerptLength: 120,
  },
};

export const SAME_FAILURE = {
  message: (tool: string, count: number, excerpt?: string) =>
    `${tool} failed the same way ${count} times (${excerpt})`,
  advice:
    'What you did in between has not changed that. Find the cause of this error before you go on, or say what blocks you.',
};
