// The loop guard's part of version 2. docs/reference/options.md explains the rules.
import { VERSION_1 } from './version-1';

/** What version 2 added to the guard. A run of version 1 lacks it, so it is off for that run. */
export interface GuardAdded {
  /** Dates with a time, and Unix times. One is masked only if it is within `slackMs` of the run. */
  stamps?: { pattern: RegExp; slackMs: number };
  /** On a line that tells of a crash, a number of this size is taken for a process id. */
  crashes?: { line: RegExp; id: RegExp };
  /** The numbers in a call's arguments that say only how long it may take. */
  timeouts?: RegExp;
  /** An error of a `sign` and no other words but `filler` says only that a search found nothing. */
  nothingFound?: { sign: RegExp; filler: RegExp };
  /** What an error that the run has not met before adds to `errorStreak`. */
  newErrorWeight?: number;
  /** Different errors that agree in this many last characters are alike enough for `stale`. */
  alikeEnding?: number;
  /** Once `sameError` has warned, it no longer leaves a repeated call to `repeat`. */
  keepsWarnings?: true;
  waits?: {
    /** Matches the name or the arguments of a call that asks to wait. */
    asked: RegExp;
    /** The numbers in such a call that say for how long. */
    length: RegExp;
    /** A call with such a result hung, which is not waiting. */
    hung: RegExp;
    leastMs: number;
    /** How many waits in a row may bring nothing new. */
    most: number;
    /** How many different calls one wait excuses. */
    excuses: number;
  };
  /** How many compactions in a row, with nothing new between them, still reset the guard. */
  idleCompactions?: number;
}

export const anyOf = (flags: string, ...patterns: RegExp[]) =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

const VOLATILE = anyOf(
  'gi',
  /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/, // UUID
  /\b\d\d?:\d\d:\d\d([.,]\d{1,9})?\b/,
  /\b\d{1,9}(\.\d{1,9} ?(s|secs?|seconds)|(\.\d{1,9})? ?ms)\b/, // how long it took
  /(timed[ _-]?out|time[ _-]?(out|limit)|deadline|\bslept|\bwaited)[^\d\n]{0,24}\d[\d.hms]{0,12}( ?(milli)?(sec|min)[a-z]{0,4})?/,
  /\b0x[\da-f]{6,16}\b/,
  /\b(?=[a-z]{0,63}\d)[\da-z]{20,64}\b/, // a hash, a ULID
  /\b[a-z]{2,10}[_-](?=[a-z]{0,63}\d)(?=\d{0,63}[a-z])[\da-z]{8,64}\b/, // msg_01AbCdEf
  /(request|trace|span|correlation|message)[_ -]?id["']? ?[:=] ?["']?[\w.-]{1,80}/,
  /(\b|_)(p?pid|tid|(process|thread)[_ -]?id)\W{0,4}\d{1,7}\b/,
  /\b(process|thread) [#(]?\d{3,7}\b(?! of|\/)/,
  /\(node:\d{1,7}\)|==\d{1,7}==|\[\d{3,7}(\]:|:)|\/proc\/\d{1,7}|\bcore\.\d{1,7}\b/, // as programs print their own
  /(line \d{1,6}:|\d\]\+?) {1,8}\d{1,7} (killed|aborted|terminated)/, // as a shell reports them
  /\b\d{3,7}[)\]]? (crashed|died|exited|was (killed|terminated))/,
);

export const GUARD_2: typeof VERSION_1.guard & GuardAdded = {
  ...VERSION_1.guard,
  volatile: VOLATILE,
  // Different errors often end in the same help text.
  errorEnding: Infinity,
  alikeEnding: 300,
  newErrorWeight: 0.5,
  keepsWarnings: true,
  stamps: {
    pattern: anyOf(
      'g',
      /\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d([.,]\d{1,9})?)?(Z|[+-]\d\d:?\d\d)?/,
      /\b\d\d?[ /][A-Z][a-z]{2}[ /]\d{4}[ :]\d\d:\d\d:\d\d/, // as in HTTP and its logs
      /\b(1[5-9]|2[0-2])\d{8}(\d{3}|\d{6}|\d{9})?(\.\d{1,9})?\b/, // Unix time
    ),
    // Covers any time zone.
    slackMs: 86_400_000,
  },
  crashes: {
    line: /seg(mentation )?fault|core dumped|bus error|illegal instruction|\b(crash|panic(ked)?|sig(segv|abrt|kill|bus|ill|term))\b/i,
    id: /\b\d{3,7}\b/g,
  },
  timeouts:
    /(?<=(time[_-]?(out|limit)|deadline|max[_-]?(time|wait))[a-z_-]{0,16}[\\"': =]{1,5})\d[\d.]{0,20}/gi,
  nothingFound: {
    sign: anyOf(
      'gi',
      /\b(exit(ed)?|return(ed)?|failed)([ _]?(with|non-zero|exit|code|status)){0,5}\W{0,4}1\b/,
      /\b(no (output|(\w{1,20} ){1,2}found|match(es)?|results?)|nothing (found|matched))\b/,
    ),
    filler: /\b(the|command|process|failed|\w{0,20}error|bash|grep|rg|output|stdout|stderr)\b/gi,
  },
  waits: {
    asked:
      /(?<![a-z])(sleep|wait|pause|delay|nap|snooze|idle|back ?off)(?![a-z])|"((milli)?seconds|secs|ms|minutes|duration)":/i,
    length:
      /(?<=((sleep|wait|pause|delay|duration)[a-z_]{0,8}|seconds|"(secs|ms|minutes|time))[\\"': =(]{1,5})\d[\d.]{0,20}/gi,
    hung: /timed[ _-]?out(?!\W{0,4}false)|deadline exceeded/i,
    // A timer of one second can fire a little early.
    leastMs: 900,
    most: 12,
    excuses: 10,
  },
  idleCompactions: 2,
};

/** What decides the course of a run that has attachments. */
export const ATTACHMENTS_2 = {
  /** Text and base64 together. The API takes 32 MB a request, and Vertex 30. */
  requestBytes: 28 * 1024 * 1024,
  says: {
    undelivered: (why: string) => `The tool ran, but what it attached cannot be shown: ${why}`,
    afterUndelivered:
      'The call was carried out, so do not repeat it. Ask for less or for another format, or go on without it.',
    carried: 'These came with the results of your last calls.',
    comesLater: '[An attachment that you will be shown after the summary.]',
    summarised: '[An attachment was here. The summary has what is known of it.]',
    leftOut: '[An attachment was left out: it could not be sent.]',
    noRoom: 'too little of the limits is left for it.',
    tooLarge: "it does not fit the model's context.",
  },
};

// What version 2 says of results that `read_result` can read on in.
export const PAGING_2 = {
  /** A note and a little text need this much, however many calls share a turn. */
  leastBytes: 256,
  /** How many results a summary is followed by. */
  mostListed: 20,
  says: {
    leftOut: (count: number, length: number) => `[... ${count} of ${length} characters left out ...]`,
    readOn: (input: object) => `[To read on, call read_result with ${JSON.stringify(input)}]`,
    onlyStart: (readable: number) => `[Only the first ${readable} characters (5 MB) were kept.]`,
    notKept: '[They could not be stored, so read_result cannot read them.]',
    stillReadable: 'read_result can still read or search the results of these calls:',
  },
};
