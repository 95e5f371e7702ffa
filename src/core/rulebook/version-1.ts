// Released. Stored runs replay against these values, so change them in a later version and never here.
import { formatDuration } from '../text';

/** What differs between two results that mean the same. Plain counters are left, since they show progress. */
const VOLATILE = new RegExp(
  [
    /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/, // UUID
    /\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d([.,]\d{1,9})?)?(Z|[+-]\d\d:?\d\d)?/,
    /\b\d\d?:\d\d:\d\d([.,]\d{1,9})?\b/,
    /\b(1[5-9]|2[0-2])\d{8}(\d{3}|\d{6}|\d{9})?(\.\d{1,9})?\b/, // Unix time
    /\b\d{1,9}(\.\d{1,9} ?(s|secs?|seconds)|(\.\d{1,9})? ?ms)\b/, // how long it took
    /\b0x[\da-f]{6,16}\b/,
    /\b(?=[a-z]{0,63}\d)[\da-z]{20,64}\b/, // a hash, a ULID
    /\b[a-z]{2,10}[_-](?=[a-z]{0,63}\d)(?=\d{0,63}[a-z])[\da-z]{8,64}\b/, // msg_01AbCdEf
    /(request|trace|span|correlation|message)[_ -]?id["']? ?[:=] ?["']?[\w.-]{1,80}/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

const HINT =
  /more (results|items|data|pages|records)|may be (more|available|incomplete)|partial results|has_?more"?: ?true/i;

const ADVICE = {
  validation: 'Correct the arguments or use another tool. The same call will fail again.',
  auth: 'The credentials are refused, which you cannot fix. Do not call it again; say what is blocked.',
  permission: 'This is not allowed. Do not call it again; find another way or say what is blocked.',
  billing: 'A spending limit is reached. Do not call it again; say what is blocked.',
  rate_limit: 'The service is rate limited. Work on something else, or say what is blocked.',
  transient: 'The service is failing for now. Try another way, or say what is blocked.',
  worker_lost: 'The call was interrupted.',
  unknown: 'Try different arguments or another tool, or say what is blocked.',
};

const REPEATED = {
  message: (tool: string, count: number) => `${tool} repeated ${count} times`,
  advice: 'Use the result that you have, try something different, or say what blocks you.',
};

const ALARMS = {
  repeat: REPEATED,
  sameCall: REPEATED,
  sameError: {
    message: (tool: string, count: number) => `${tool} gave the same error ${count} times`,
    advice:
      'Changing the arguments is not helping. Deal with what the error says, use another tool, or say what blocks you.',
  },
  errorStreak: {
    message: (_: string, count: number) => `calls failed in ${count} turns with no success between`,
    advice: 'Stop guessing. Make a simple call that checks your assumptions, or say what blocks you.',
  },
  deadEnd: {
    message: (tool: string, count: number) => `${tool} found nothing new in ${count} turns`,
    advice:
      'Asking in other words is not finding more. Answer with what you have, and say what you could not find.',
  },
  stale: {
    message: (_: string, count: number) => `${count} of the last 10 results had been seen before`,
    advice: 'You are going in circles. Use what you already have, try something new, or say what blocks you.',
  },
  sameResult: {
    message: (tool: string, count: number) => `${tool} gave the same result ${count} times`,
    advice: 'Use the result that you have, or try another tool.',
  },
};

/** Why a call did not run, and what the model should do next. */
const notRun = (why: string, advice: string) => ({ why, advice });

/** Everything that the workflow says to the model. */
const SAYS = {
  alarms: ALARMS,
  afterWarning: (alarm: string) => `${alarm} after a warning`,
  lastChance: (advice: string) => `${advice} If this goes on, the run will be stopped.`,
  warning: (alarm: string, advice: string) => `Warning: ${alarm}. ${advice}`,

  advice: ADVICE,
  unsure: 'The outcome is unknown: the call may have had its effect. Check before you repeat it.',
  nothingToFind: 'This is final, not an error: the same call will find nothing again.',
  imageLeftOut: '[An image was left out: the conversation has no room for it.]',
  workerLost: (cause: string) => `The worker was lost (${cause}).`,
  endedDuringCall: 'The run ended during this call.',
  noSuchTool: (tools: string[]) => `There is no such tool. The tools are: ${tools.join(', ') || 'none'}.`,
  sessionLost: (server: string) =>
    `The session with the MCP server "${server}" was lost, and with it any state from earlier calls.`,

  notRun: (why: string) => `Not run: ${why}`,
  notReached: notRun('the run ended first.', 'Call it again if you still need it.'),
  onlyOnce: notRun(
    'this exact call was made before, and may be made only once.',
    'Do not repeat it. Check its outcome another way, or go on.',
  ),
  denied: (reason: string) =>
    notRun(
      `a person denied this call.${reason && ` Their reason: ${reason}`}`,
      'Do not ask for the same call again. Go on without it, or explain.',
    ),
  expired: (ms: number) =>
    notRun(
      `nobody answered the request for approval within ${formatDuration(ms)}, so it expired.`,
      'Say what is waiting for approval.',
    ),

  noRoomForSubagent: notRun(
    'too little of the budget is left to start a subagent.',
    'Answer now with what you have.',
  ),
  tooManySubagents: (most: number) =>
    notRun(`at most ${most} subagents may start in one turn.`, 'Ask again in a later turn.'),
  badTask: {
    blank: 'The task is blank: say what the agent should do.',
    'too-large': 'The task is over the limit of 1024 KB: put the material in a file that a tool can read.',
  },
  subagentUnfinished:
    'The subagent did not finish, and may have done part of the work. Use what it said, or say what is missing.',

  emptyReply: 'Your last reply was empty. Give your answer, or call a tool.',
  oversizedReply: 'Your last reply was too large and no tool ran. Do the work in smaller steps.',
  cutOff: (tokens: number) =>
    `Your last reply was cut off at ${tokens} tokens, so it was discarded and no tool ran. ` +
    'Write less at a time, or split the work across several calls.',
  repairAnswer: (problem: string) =>
    `Your answer does not fit the required schema. Reply with only the corrected JSON.\n${problem}`,
  summarise:
    'The conversation is about to be replaced by the task and your summary of it. Call no tool. Write that summary now: ' +
    'what is done, including every side effect; what was found, with exact names and figures; what failed; ' +
    'what a person has asked since the task; and what is left to do.',
  wrapUp: (reason: string) =>
    `The run is being stopped (${reason}). Give your best answer now from what you have. Say what is done, and what is not.`,
};

export const VERSION_1 = {
  says: SAYS,
  guard: {
    volatile: VOLATILE,
    hint: HINT,
    /** Tracebacks and logs differ in how they get there, and agree in how they end. */
    errorEnding: 300,
    /** How many fingerprints of calls and results are remembered. */
    memory: 1000,
    staleWindow: 10,
  },
  budget: {
    /** Most replies are short, and a small reservation makes a lost call cheap. */
    firstMaxTokens: 8000,
    /** Thinking comes out of `max_tokens`, so a smaller reply is unlikely to hold anything. */
    usefulOutputTokens: 1024,
    /** What is kept back for a wrap-up: room for the last results, for its reply, and time. */
    wrapUp: { newTokens: 4096, outputTokens: 2048, ms: 60_000 },
    /** `count_tokens` is officially an estimate. */
    countMargin: { factor: 1.03, tokens: 64 },
  },
  replies: {
    /** Unusable replies in a row that end the run. */
    strikes: 3,
    /** Second tries at an answer that does not fit its schema. */
    repairs: 2,
  },
  compaction: {
    /** A long task alone can pass the threshold, so the context must also have grown by this much. */
    growth: 1.5,
    /** Well inside the API's 32 MB a request, and two copies fit in Temporal's 50 MB of history. */
    maxBytes: 12 * 1024 * 1024,
    excerptBytes: [200_000, 50_000, 12_000],
  },
  tools: {
    mostParallel: 10,
    mostRemembered: Infinity,
    /** The calls that still wait are written to the history again after each decision. */
    recordsEachDecision: true,
  },
  subagents: {
    mostInTurn: 10,
    /** What the parent keeps back to read each result, and to answer. */
    resultTokens: 2048,
    answerTokens: 4096,
  },
};
