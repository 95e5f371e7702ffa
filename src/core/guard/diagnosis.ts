import { spent, type Ledger } from '../budget/ledger';
import { toUsd } from '../budget/money';
import type { ContextSize } from '../transcript/context';
import type { Footprint, Trail } from './observation';

export const STOP_REASONS = [
  'budget',
  'tokens',
  'turns',
  'time',
  'loop',
  'refusal',
  'truncated',
  'context',
  'empty',
  'output',
  'interrupted',
  'not_done',
] as const;

export type StopReason = (typeof STOP_REASONS)[number];

export type Cause =
  | 'no_clear_finish'
  | 'unclear_error'
  | 'malformed_arguments'
  | 'permanent_error'
  | 'stacked_retries'
  | 'repeated_side_effect'
  | 'result_too_large'
  | 'long_context'
  | 'no_finish_line'
  | 'unfinished_work'
  | 'broken_check'
  | 'account_refused'
  | 'none';

/** Why a run is likely to have stopped, worked out without a model. */
export interface Diagnosis {
  cause: Cause;
  summary: string;
  /** The turns that show it. */
  turns: number[];
  /** Spent since the last turn that brought something new. */
  usdSinceProgress: number;
  fix: string;
}

interface Pattern {
  cause: Cause;
  /** The calls that show the cause, out of those that made no progress. Two are enough. */
  evidence(calls: Footprint[]): Footprint[];
  summary(tool: string): string;
  fix(tool: string): string;
}

const showing = (sign: Footprint['signs'][number]) => (call: Footprint) => call.signs.includes(sign);
const failing = (call: Footprint) => call.status === 'error' && !call.signs.includes('refused');
const succeeding = (call: Footprint) => call.status === 'ok';

/** The calls that share a field with another. */
function alike(calls: Footprint[], field: 'key' | 'result'): Footprint[] {
  return calls.filter((call) => calls.some((other) => other !== call && other[field] === call[field]));
}

/** The more telling come first. */
const PATTERNS: Pattern[] = [
  {
    cause: 'malformed_arguments',
    evidence: (calls) => calls.filter(showing('invalid')),
    summary: (tool) => `The model kept calling ${tool} in a way that its schema rejects.`,
    fix: (tool) => `Set strict: true on ${tool}, and describe its fields with an example.`,
  },
  {
    cause: 'stacked_retries',
    evidence: (calls) => calls.filter(failing).filter(showing('retried-inside')),
    summary: (tool) => `${tool} retries internally, on top of loopfuse's retries and the model's.`,
    fix: (tool) => `Turn off the retries inside ${tool}, and set its retries option instead.`,
  },
  {
    cause: 'permanent_error',
    evidence: (calls) =>
      calls
        .filter(failing)
        .filter(
          ({ errorClass }) =>
            errorClass === 'auth' || errorClass === 'permission' || errorClass === 'billing',
        ),
    summary: (tool) => `The model kept calling ${tool} after an error that retrying cannot fix.`,
    fix: (tool) =>
      `Fix the credentials, permissions or billing that ${tool} needs, and tell the agent to report such errors and stop.`,
  },
  {
    cause: 'unclear_error',
    evidence: (calls) => calls.filter(failing),
    summary: (tool) => `${tool} kept failing with an error that the model could not act on.`,
    fix: (tool) => `Have ${tool} throw a ToolFailure whose advice says what to try next, or to give up.`,
  },
  {
    cause: 'result_too_large',
    evidence: (calls) => calls.filter(showing('cut')),
    summary: (tool) =>
      `The results of ${tool} were cut to size, so the model kept asking for what it could not see.`,
    fix: (tool) => `Give ${tool} a filter or pages, or raise context.resultBytes.`,
  },
  {
    cause: 'repeated_side_effect',
    evidence: (calls) =>
      alike(
        calls.filter(
          (call) =>
            call.effect !== 'read' &&
            !showing('hints-at-more')(call) &&
            (succeeding(call) || call.effect === 'once'),
        ),
        'key',
      ),
    summary: (tool) => `The model asked for the same ${tool} call again after it had been done.`,
    fix: (tool) =>
      `Give ${tool} effect: 'once', and a result that says plainly that it is done. If it only reads, give it effect: 'read'.`,
  },
  {
    cause: 'no_clear_finish',
    evidence: (calls) => alike(calls.filter(succeeding), 'result'),
    summary: (tool) =>
      `${tool} kept giving the same result, and that result does not say that it is complete.`,
    fix: (tool) =>
      `Have ${tool} say that its result is complete, or return noResults(). If the model is meant to wait for a change, set the tool's poll option.`,
  },
  {
    cause: 'no_finish_line',
    evidence: (calls) => calls.filter(({ status }) => status === 'no_results'),
    summary: (tool) =>
      `${tool} said that there was nothing to find, and the model did not take that as an end.`,
    fix: () => 'Say in the instructions when the task is done, and what to answer when nothing is found.',
  },
];

const RAISE = 'Resume it with a higher limit, or split the task.';
const FIXES: Record<StopReason, string> = {
  budget: RAISE,
  tokens: RAISE,
  turns: RAISE,
  time: RAISE,
  loop: 'Read the last turns. If the repeats were intended, add the tool to loop.exempt, or raise the threshold of that rule.',
  refusal: 'Reword the task, or set a fallbackModel.',
  truncated: 'Raise limits.outputTokens, or ask for the work in smaller pieces.',
  context: 'Lower context.compactAtTokens, and shorten the task and the results.',
  empty:
    'Say in the instructions what the final answer must hold. If calls come as text, check that the model and its server support tools.',
  output: 'Simplify the schema, or describe its fields.',
  not_done: 'Have the check say exactly what is missing.',
  interrupted: 'Send the next message.',
};

const LONG_CONTEXT_TOKENS = 50_000;

interface Evidence {
  trail: Trail;
  ledger: Ledger;
  size: ContextSize;
  turns: number;
}

export const DEFER_TOOLS =
  'Set toolSearch: true, or pass --tool-search, to pay only for the MCP tools, and those marked defer, that the model looks up.';

export function diagnose(evidence: Evidence, reason: StopReason): Diagnosis {
  const found = likelyCause(evidence, reason);
  const { toolTokens = 0, tokens } = evidence.size;
  if (!isOnSize(reason) || toolTokens <= tokens / 3) return found;
  const tools = `Tool schemas take about ${toolTokens} tokens in every call. ${DEFER_TOOLS}`;
  // No compaction makes the tools smaller.
  const isAllTools = found.cause === 'long_context' && tokens - toolTokens < LONG_CONTEXT_TOKENS;
  return isAllTools
    ? { ...found, summary: 'The tool schemas made every call large.', fix: tools }
    : { ...found, fix: `${found.fix} ${tools}` };
}

const REFUSALS: Partial<Record<string, Pick<Diagnosis, 'summary' | 'fix'>>> = {
  auth: {
    summary: "The provider did not accept the worker's key. It is missing, wrong, expired or revoked.",
    fix: 'Give the worker a valid key, restart it, and resume the run. loopfuse doctor tries the key.',
  },
  permission: {
    summary: "The worker's key may not use this model.",
    fix: 'Give the key access to the model, or give the agent another model. Then resume the run.',
  },
  billing: {
    summary: "The provider's account is out of credit, or over its spending limit.",
    fix: 'Add credit or raise the limit with the provider, and resume the run.',
  },
};

/** For a model call that failed with this class of error. Undefined unless the account is at fault. */
export function diagnoseRefusal(errorClass: string): Diagnosis | undefined {
  const refusal = REFUSALS[errorClass];
  return refusal && { cause: 'account_refused', ...refusal, turns: [], usdSinceProgress: 0 };
}

const isOnSize = (reason: StopReason) => reason === 'budget' || reason === 'tokens' || reason === 'context';

const TELLING_FAILURES: Cause[] = ['malformed_arguments', 'stacked_retries', 'permanent_error'];

/** A failure is a loop once it has come in this many turns, if the last of them is this recent. */
const LASTING = { turns: 3, within: 4 };

/** The latest results of a call that keeps failing the same way, although other calls succeed. */
function lastingFailure(calls: Footprint[], turns: number): Footprint[] {
  const streaks = calls
    .filter(({ failure, turn }) => failure && turns - turn < LASTING.within)
    .map(({ gist, failure }) => {
      const own = calls.filter((call) => call.gist === gist);
      return own.slice(own.findLastIndex((call) => call.failure?.id !== failure!.id) + 1);
    });
  return streaks.findLast((streak) => new Set(streak.map(({ turn }) => turn)).size >= LASTING.turns) ?? [];
}

function likelyCause({ trail, ledger, size, turns }: Evidence, reason: StopReason): Diagnosis {
  const usdSinceProgress = toUsd(spent(ledger).nano - trail.progress.nano);
  const found = (cause: Cause, summary: string, shown: number[], fix: string) => ({
    cause,
    summary,
    turns: [...new Set(shown)],
    usdSinceProgress,
    fix,
  });
  const turnsOf = (calls: Footprint[]) => calls.map(({ turn }) => turn);

  const stuck = trail.calls.filter(({ turn }) => turn >= trail.progress.turn);
  for (const pattern of turns > trail.progress.turn ? PATTERNS : []) {
    const calls = pattern.evidence(stuck);
    const tool = calls.at(-1)?.name;
    if (tool && new Set(turnsOf(calls)).size >= 2)
      return found(pattern.cause, pattern.summary(tool), turnsOf(calls), pattern.fix(tool));
  }

  const unmended = lastingFailure(trail.calls, turns);
  if (unmended.length > 0) {
    const { name, failure } = unmended[0]!;
    const known = PATTERNS.find(
      (pattern) => TELLING_FAILURES.includes(pattern.cause) && pattern.evidence(unmended).length > 0,
    );
    return found(
      known?.cause ?? 'unclear_error',
      `${name} failed the same way ${unmended.length} times (${failure!.line}), and nothing that the model did in between changed that.`,
      turnsOf(unmended),
      known?.fix(name) ??
        'Mend what that error names, or say in the instructions how to get past it. A higher limit is unlikely to help.',
    );
  }

  const onSize = isOnSize(reason);
  if (turns === 0 && spent(ledger).nano === 0 && (reason === 'budget' || reason === 'tokens'))
    return found(
      'none',
      'The limit is too low for even one model call.',
      [],
      'Resume it with a higher limit.',
    );
  const cut = trail.calls.filter(showing('cut'));
  if (onSize && cut.length >= 2) {
    const tool = cut.at(-1)!.name;
    return found(
      'result_too_large',
      `The results of ${tool} were too large to use whole, and filled the context.`,
      turnsOf(cut),
      `Give ${tool} a filter or pages.`,
    );
  }
  if (reason === 'context' || (onSize && size.tokens >= LONG_CONTEXT_TOKENS)) {
    return found(
      'long_context',
      'The conversation grew too long to fit, or made every call expensive.',
      turns > 0 ? [turns] : [],
      FIXES.context,
    );
  }
  const revisits = alike(trail.calls.filter(succeeding), 'result').filter(({ effect }) => effect === 'read');
  if (revisits.length >= 4 && revisits.length >= trail.calls.length / 2) {
    const summary =
      'The model kept going back to what it had seen, as it does when it cannot tell that it is done.';
    return found(
      'no_finish_line',
      summary,
      turnsOf(revisits),
      'Say in the instructions when the task is done.',
    );
  }
  const honest = trail.progress.turn > 0 && turns - trail.progress.turn <= 1;
  const summary = honest
    ? 'Nothing looks wrong: the run was still making progress when it stopped.'
    : 'The evidence fits no known cause.';
  return found('none', summary, [], FIXES[reason]);
}
