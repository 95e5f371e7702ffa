// The rules that judge calls and results. docs/reference/options.md has each, and `npm run bench:guards` scores them.
import type { Rulebook } from '../rulebook';
import type { Observation } from './observation';

/** Each number is the count at which a rule stops the run. It warns one before. `false` turns it off. */
export interface LoopRules {
  /** The same call, with nothing new seen since the first. Default 4. */
  repeat: number | false;
  /** Results seen before, among the last ten. Default 7. */
  stale: number | false;
  /** One error, met with varied arguments. Each new success takes one off. Default 3. */
  sameError: number | false;
  /** Times in a row that one call fails the same way, whatever succeeds in between. Default 10. */
  sameFailure: number | false;
  /** Turns that fail, with no new success between them. A new error counts as half. Default 5. */
  errorStreak: number | false;
  /** Turns that get `no_results`, or the same promise of more, with no new success between. Default 8. */
  deadEnd: number | false;
  /** The same call, anywhere in the run. Off by default: it stops many good long runs. */
  sameCall: number | false;
  /** The same result of one tool, anywhere in the run. Off by default: it stops most good long runs. */
  sameResult: number | false;
  /** Tools that no rule applies to. */
  exempt: string[];
}

export type RuleName = Exclude<keyof LoopRules, 'exempt'>;

/** As users give them. `true` turns a rule on at its usual count. */
export type LoopOptions = {
  [Rule in keyof LoopRules]?: LoopRules[Rule] | (Rule extends RuleName ? true : never);
};

export const DEFAULT_LOOP_RULES: LoopRules = {
  repeat: 4,
  stale: 7,
  sameError: 3,
  sameFailure: 10,
  errorStreak: 5,
  deadEnd: 8,
  sameCall: false,
  sameResult: false,
  exempt: [],
};

/** An observation, set against what came before it. */
export interface Sighting extends Observation {
  /** This call has had this result before. */
  repeated: boolean;
  /** Some call of this tool has had this result, or this error, before. */
  familiar: boolean;
  /** An earlier error of this tool ended as this one does. */
  endsAlike: boolean;
  /** The call before it was the same. */
  sameAsLast: boolean;
  /** The model waited, and then asked again. */
  excused: boolean;
  /** A success that the run did not have yet. */
  progress: boolean;
}

/** What one rule counts, by whatever it counts. If it weighs them, `shown` is the plain number for its message. */
export type Counts = Record<string, number>;

interface ResultRule {
  /** The counts after a result, and which of them it raised. */
  count(counts: Counts, seen: Sighting, book: Rulebook['guard']): { counts: Counts; raised?: string };
  /** Calls made together could not learn from each other, so they raise a count once. */
  perTurn?: true;
  /** Whether a raised count is left to another rule to speak of. */
  quiet?(seen: Sighting): boolean;
}

const MOST_COUNTS = 256;

export function raise(counts: Counts, key: string): { counts: Counts; raised: string } {
  const others = Object.entries(counts).filter(([other]) => other !== key);
  return {
    counts: Object.fromEntries([...others.slice(-MOST_COUNTS), [key, (counts[key] ?? 0) + 1]]),
    raised: key,
  };
}

const fade = (counts: Counts): Counts =>
  Object.fromEntries(Object.entries(counts).flatMap(([key, count]) => (count > 1 ? [[key, count - 1]] : [])));

/** Both count each call by its fingerprint. The guard clears the counts of `repeat` whenever it sees news. */
export const CALL_RULES = ['repeat', 'sameCall'] as const;

export const RESULT_RULES: Record<Exclude<RuleName, (typeof CALL_RULES)[number]>, ResultRule> = {
  sameError: {
    count: (counts, { error, progress }) =>
      error ? raise(counts, error) : { counts: progress ? fade(counts) : counts },
    perTurn: true,
    quiet: ({ repeated, sameAsLast }) => repeated && sameAsLast,
  },
  sameFailure: {
    count(counts, { key, gist = key, failure }) {
      const own = `${gist}:${failure?.id}`;
      // Any other result of this call starts its count again.
      const kept = Object.fromEntries(
        Object.entries(counts).filter(([id]) => id === own || !id.startsWith(gist)),
      );
      return failure ? raise(kept, own) : { counts: kept };
    },
    perTurn: true,
  },
  errorStreak: {
    count(counts, { error, progress, familiar }, { newErrorWeight = 1 }) {
      if (!error) return { counts: progress ? {} : counts };
      const { all = 0, shown = all } = counts;
      return { counts: { all: all + (familiar ? 1 : newErrorWeight), shown: shown + 1 }, raised: 'all' };
    },
    perTurn: true,
  },
  deadEnd: {
    count: (counts, { status, foundNothing, hintsAtMore, progress }) =>
      progress
        ? { counts: {} }
        : status === 'no_results' || foundNothing || hintsAtMore
          ? raise(counts, 'all')
          : { counts },
    perTurn: true,
  },
  stale: {
    count({ window = 0 }, { repeated, familiar, endsAlike, error }, { staleWindow }) {
      const stale = repeated || endsAlike || (familiar && error !== undefined);
      // One bit for each of the latest results.
      const next = ((window << 1) | Number(stale)) & (2 ** staleWindow - 1);
      return {
        counts: { window: next, all: next.toString(2).replaceAll('0', '').length },
        raised: stale ? 'all' : undefined,
      };
    },
  },
  sameResult: {
    count: (counts, { result }) => raise(counts, result),
  },
};
