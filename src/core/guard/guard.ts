// The loop guard. It judges a turn's calls before they run, and then their results.
import { hash } from '../hash';
import type { Rulebook } from '../rulebook';
import type { GuardedCall, Observation } from './observation';
import {
  CALL_RULES,
  raise,
  RESULT_RULES,
  type Counts,
  type LoopRules,
  type RuleName,
  type Sighting,
} from './rules';

export interface Guard {
  /** The latest fingerprints of calls, of results, and of the two paired. */
  memory: string[];
  last?: string;
  counts: Partial<Record<RuleName, Counts>>;
  /** The counts that the model has been warned of, as "rule key". */
  warned: string[];
}

export interface Alarm {
  action: 'warn' | 'stop';
  rule: RuleName;
  message: string;
  /** What the model can do about it. */
  advice: string;
}

export const NEW_GUARD: Guard = { memory: [], counts: {}, warned: [] };

const rulesOf = <Rule>(table: Partial<Record<RuleName, Rule>>) => Object.entries(table) as [RuleName, Rule][];

/** A call with an alarm must not run. */
export function judgeCalls(
  before: Guard,
  rules: LoopRules,
  book: Rulebook,
  calls: GuardedCall[],
): { guard: Guard; alarms: (Alarm | undefined)[] } {
  const turn = new Turn(before, rules, book);
  const alarms = calls.map((call) => {
    if (!turn.recall(call.key)) turn.counts.repeat = {};
    if (turn.exempts(call)) return undefined;
    const alarms = CALL_RULES.map((name) => {
      if (!rules[name]) return undefined;
      turn.counts[name] = raise(turn.counts[name] ?? {}, call.key).counts;
      return turn.alarm(name, call.key, call.name);
    });
    return gravest(alarms);
  });
  return { guard: turn.end(), alarms };
}

/** Takes the results of one turn, in the order of the calls. A warning goes to the model with its result. */
export function judgeResults(
  before: Guard,
  rules: LoopRules,
  book: Rulebook,
  results: Observation[],
): { guard: Guard; alarms: (Alarm | undefined)[]; progress: boolean } {
  const turn = new Turn(before, rules, book);
  const raisedThisTurn = new Set<string>();
  const sightings = results.map((result) => turn.sight(result));

  const alarms = sightings.map((seen) => {
    if (turn.exempts(seen) && !seen.progress) return undefined;
    const alarms = rulesOf(RESULT_RULES).map(([name, rule]) => {
      if (!rules[name]) return undefined;
      const { counts, raised } = rule.count(turn.counts[name] ?? {}, seen, book.guard);
      if (raised && rule.perTurn && raisedThisTurn.has(`${name} ${raised}`)) return undefined;
      raisedThisTurn.add(`${name} ${raised}`);
      turn.counts[name] = counts;
      if (!raised || turn.exempts(seen) || rule.quiet?.(seen)) return undefined;
      return turn.alarm(name, raised, seen.name);
    });
    return gravest(alarms);
  });
  return {
    guard: turn.end(),
    alarms,
    progress: sightings.some(({ progress, reads, familiar }) => progress && !(reads && familiar)),
  };
}

/** The alarm that decides what happens: a stop, else the first warning. */
export function gravest(alarms: (Alarm | undefined)[]): Alarm | undefined {
  return alarms.find((alarm) => alarm?.action === 'stop') ?? alarms.find(Boolean);
}

/** A working copy of the guard, for one turn. */
class Turn {
  readonly counts: Guard['counts'];
  private readonly memory: Set<string>;
  private readonly warned: Set<string>;
  private last?: string;

  constructor(
    private readonly before: Guard,
    private readonly rules: LoopRules,
    private readonly book: Rulebook,
  ) {
    this.counts = { ...before.counts };
    this.memory = new Set(before.memory);
    this.warned = new Set(before.warned);
    this.last = before.last;
  }

  exempts(call: GuardedCall): boolean {
    return call.exempt === true || this.rules.exempt.includes(call.name);
  }

  /** Whether this has been seen before. From now on it has. */
  recall(fingerprint: string): boolean {
    const known = this.memory.delete(fingerprint);
    this.memory.add(fingerprint);
    return known;
  }

  sight(result: Observation): Sighting {
    const { key, status, hintsAtMore } = result;
    const repeated = this.recall(hash(key + result.result));
    const familiar = this.recall(result.error ?? result.result);
    // A call's first result is no further news than the call was, so a crash that delays it changes no count.
    const answeredBefore = this.recall(`${key}!`);
    if (answeredBefore && !repeated) this.counts.repeat = { [key]: 1 };
    const sameAsLast = this.last === key;
    this.last = key;
    return {
      ...result,
      repeated,
      familiar,
      sameAsLast,
      progress: status === 'ok' && !repeated && !(hintsAtMore && familiar),
    };
  }

  /** A count stops the run only if the model has had a turn to act on the warning. */
  alarm(rule: RuleName, key: string, tool: string): Alarm | undefined {
    const [count, limit] = [this.counts[rule]?.[key] ?? 0, Number(this.rules[rule])];
    if (count < limit - 1) return undefined;
    const id = `${rule} ${key}`;
    this.warned.add(id);
    const { says } = this.book;
    const [message, { advice }] = [says.alarms[rule].message(tool, count), says.alarms[rule]];
    return count >= limit && this.before.warned.includes(id)
      ? { action: 'stop', rule, message: says.afterWarning(message), advice }
      : { action: 'warn', rule, message, advice: says.lastChance(advice) };
  }

  end(): Guard {
    // A warning lapses with the count that caused it, so a later stop has a warning of its own.
    const warned = [...this.warned].filter((id) => {
      const [rule, key] = id.split(' ') as [RuleName, string];
      return (this.counts[rule]?.[key] ?? 0) >= Number(this.rules[rule]) - 1;
    });
    return {
      memory: [...this.memory].slice(-this.book.guard.memory),
      last: this.last,
      counts: this.counts,
      warned,
    };
  }
}
