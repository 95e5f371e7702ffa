// Runs the guard over a recording as it would have run live.
import {
  afterCompaction,
  afterLostCall,
  gravest,
  judgeCalls,
  judgeResults,
  NEW_GUARD,
  type Alarm,
  type Guard,
} from '../core/guard/guard';
import { guarded, observation, type Observation } from '../core/guard/observation';
import { DEFAULT_LOOP_RULES, type LoopRules, type RuleName } from '../core/guard/rules';
import { latestRulebook, type Rulebook } from '../core/rulebook';
import { addCosts, type Cost } from './cost';
import type { RecordedTurn } from './recording';

export interface Audit {
  turns: number;
  warnedAtTurn: number | null;
  stoppedAtTurn: number | null;
  /** The rule that first stopped the run or, if none did, the first that warned. */
  rule: RuleName | null;
  message: string | null;
  /** A person's message takes a stopped run up again, so it can be stopped more than once. */
  stops: number;
  /** The turns between each stop and the next message from a person, or the end. */
  turnsAfterStop: number;
  cost?: Cost;
  costAfterStop?: Cost;
}

export const NO_TURNS: Audit = {
  turns: 0,
  warnedAtTurn: null,
  stoppedAtTurn: null,
  rule: null,
  message: null,
  stops: 0,
  turnsAfterStop: 0,
};

/** What the guard makes of a turn. One that comes after a stop would not have been taken. */
type Verdict = Alarm | 'after-stop' | undefined;

/** A branch that starts further back than this many turns starts with a new guard. */
const KEPT_GUARDS = 200;

/** Makes the judge of one run, which takes its turns in order. */
export function newJudge(
  rules = DEFAULT_LOOP_RULES,
  book = latestRulebook(),
): (turn: RecordedTurn) => Verdict {
  const after = new Map<number, Guard | 'stopped'>();
  let number = 0;
  return (turn) => {
    const before = (!turn.afterPerson && after.get(turn.follows ?? number)) || NEW_GUARD;
    number += 1;
    after.delete(number - KEPT_GUARDS);
    if (before === 'stopped') {
      after.set(number, before);
      return 'after-stop';
    }
    const { guard, alarm } = judgeTurn(before, turn, rules, book);
    after.set(number, alarm?.action === 'stop' ? 'stopped' : guard);
    return alarm;
  };
}

/** A call that the guard refuses has no result. */
function judgeTurn(before: Guard, turn: RecordedTurn, rules: LoopRules, book: Rulebook) {
  const { calls, period } = turn;
  const watched = calls.map((call) => guarded(book.guard, call));
  const compacted = turn.afterCompaction && !turn.afterPerson;
  const admitted = judgeCalls(compacted ? afterCompaction(before, book) : before, rules, book, watched);
  let { guard } = admitted;
  const results: Observation[] = [];
  for (const [n, { result, waited }] of calls.entries()) {
    if (admitted.alarms[n]) continue;
    const circumstances = { period, elapsedMs: waited === false ? 0 : undefined };
    if (result) results.push(observation(book.guard, watched[n]!, result.status, result.text, circumstances));
    else guard = afterLostCall(guard, rules, book, watched[n]!);
  }
  const observed = judgeResults(guard, rules, book, results);
  return { guard: observed.guard, alarm: gravest([...admitted.alarms, ...observed.alarms]) };
}

export function withCost(before: Audit, cost: Cost | undefined, verdict: Verdict): Audit {
  const next = { ...before, cost: addCosts(before.cost, cost) };
  return verdict === 'after-stop' ? { ...next, costAfterStop: addCosts(before.costAfterStop, cost) } : next;
}

export function withTurn(before: Audit, { cost }: RecordedTurn, verdict: Verdict): Audit {
  const next = { ...withCost(before, cost, verdict), turns: before.turns + 1 };
  if (verdict === 'after-stop') next.turnsAfterStop += 1;
  else if (verdict) {
    const { action, rule, message } = verdict;
    if (action === 'stop') next.stops += 1;
    if (action === 'stop' && !next.stoppedAtTurn)
      return { ...next, stoppedAtTurn: next.turns, rule, message };
    if (action === 'warn' && !next.rule) return { ...next, warnedAtTurn: next.turns, rule, message };
  }
  return next;
}

export function audit(turns: RecordedTurn[], rules = DEFAULT_LOOP_RULES, book = latestRulebook()): Audit {
  const judge = newJudge(rules, book);
  return turns.reduce((outcome, turn) => withTurn(outcome, turn, judge(turn)), NO_TURNS);
}
