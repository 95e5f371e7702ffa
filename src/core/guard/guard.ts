// The loop guard. It judges a turn's calls before they run, and then their results.
import { hash } from '../ids';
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
  /** The waits since the last news, and the calls that have been answered since the last wait. */
  waiting?: { waits: number; answered?: string[] };
  /** What was remembered before the last compaction, and how many in a row have followed no news. */
  compacted?: { memory: string[]; idle: number };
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
    turn.hear(call);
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
    const spared = turn.exempts(seen) || seen.excused;
    if (spared && !seen.progress) return undefined;
    const alarms = rulesOf(RESULT_RULES).map(([name, rule]) => {
      if (!rules[name]) return undefined;
      const { counts, raised } = rule.count(turn.counts[name] ?? {}, seen, book.guard);
      if (raised && rule.perTurn && raisedThisTurn.has(`${name} ${raised}`)) return undefined;
      raisedThisTurn.add(`${name} ${raised}`);
      turn.counts[name] = counts;
      if (!raised || spared) return undefined;
      const stands = book.guard.keepsWarnings && before.warned.includes(`${name} ${raised}`);
      if (rule.quiet?.(seen) && !stands) return undefined;
      return turn.alarm(name, raised, seen.name, seen.failure?.line);
    });
    return gravest(alarms);
  });
  return {
    guard: turn.end(),
    alarms,
    progress: sightings.some(({ progress, reads, familiar }) => progress && !(reads && familiar)),
  };
}

/** A call whose result a crash took is held to have waited, unless it is known to come back at once. */
export function afterLostCall(before: Guard, rules: LoopRules, book: Rulebook, call: GuardedCall): Guard {
  if (!call.asksToWait || before.memory.includes(hasty(call))) return before;
  const turn = new Turn(before, rules, book);
  turn.wait();
  return turn.end();
}

/** The model will have to read things again, and that is no loop, unless it is all that the model ever does. */
export function afterCompaction(guard: Guard, { guard: { idleCompactions, memory } }: Rulebook): Guard {
  if (idleCompactions === undefined) return NEW_GUARD;
  const earlier = new Set(guard.compacted?.memory);
  const news = guard.memory.some((fingerprint) => !earlier.has(fingerprint));
  const idle = news ? 0 : (guard.compacted?.idle ?? 0) + 1;
  if (idle > idleCompactions) return guard;
  for (const fingerprint of guard.memory) earlier.delete(fingerprint);
  return { ...NEW_GUARD, compacted: { memory: [...earlier, ...guard.memory].slice(-memory), idle } };
}

/** Remembered of a call that asked to wait, and did not. */
const hasty = ({ key }: GuardedCall) => `${key}?`;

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
  private waiting: Guard['waiting'];

  constructor(
    private readonly before: Guard,
    private readonly rules: LoopRules,
    private readonly book: Rulebook,
  ) {
    this.counts = { ...before.counts };
    this.memory = new Set(before.memory);
    this.warned = new Set(before.warned);
    this.last = before.last;
    this.waiting = before.waiting;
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

  /** A call that has not been made before is news. */
  hear({ key, gist = key }: GuardedCall): void {
    const known = this.recall(key);
    if (!known) this.counts.repeat = {};
    if (!(gist === key ? known : this.recall(gist))) this.renewWaits();
  }

  /** What was asked before a wait is worth asking again, for a bounded number of waits. */
  wait(): void {
    const waits = (this.waiting?.waits ?? 0) + 1;
    const allowed = waits <= (this.book.guard.waits?.most ?? 0);
    this.waiting = { waits, answered: allowed ? [] : undefined };
    if (allowed) this.counts.repeat = {};
  }

  private renewWaits(): void {
    this.waiting &&= { ...this.waiting, waits: 0 };
  }

  /** Whether this is the call's first answer since a wait. */
  private followsWait(gist: string): boolean {
    const { waits = 0, answered } = this.waiting ?? {};
    if (!answered || answered.includes(gist)) return false;
    const room = answered.length + 1 < (this.book.guard.waits?.excuses ?? 0);
    this.waiting = { waits, answered: room ? [...answered, gist] : undefined };
    return true;
  }

  sight(result: Observation): Sighting {
    const { key, gist = key, status, hintsAtMore } = result;
    const repeated = this.recall(hash(gist + result.result));
    const familiar = this.recall(result.error ?? result.result);
    // A call's first result is no further news than the call was, so a crash that delays it changes no count.
    const answeredBefore = this.recall(`${gist}!`);
    if (answeredBefore && !repeated) {
      this.counts.repeat = { [key]: 1 };
      this.renewWaits();
    }
    const excused = this.followsWait(gist) && answeredBefore;
    if (result.waited) this.wait();
    else if (result.asksToWait) this.recall(hasty(result));
    const sameAsLast = this.last === key;
    this.last = key;
    return {
      ...result,
      repeated,
      familiar,
      endsAlike: result.ending !== undefined && this.recall(result.ending),
      sameAsLast,
      excused,
      progress: status === 'ok' && !repeated && !(hintsAtMore && familiar),
    };
  }

  /** A count stops the run only if the model has had a turn to act on the warning. */
  alarm(rule: RuleName, key: string, tool: string, failure?: string): Alarm | undefined {
    const [count, limit] = [this.counts[rule]?.[key] ?? 0, Number(this.rules[rule])];
    if (count < limit - 1) return undefined;
    const id = `${rule} ${key}`;
    this.warned.add(id);
    const { says } = this.book;
    const shown = this.counts[rule]?.shown ?? count;
    const { message: describe, advice } = says.alarms[rule]!;
    const message = describe(tool, shown, failure);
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
      ...(this.waiting && { waiting: this.waiting }),
      ...(this.before.compacted && { compacted: this.before.compacted }),
    };
  }
}
