import { afterLostCall, gravest, judgeCalls, judgeResults, NEW_GUARD, type Alarm } from '../core/guard/guard';
import { guarded, observation, type Observation } from '../core/guard/observation';
import { DEFAULT_LOOP_RULES, type RuleName } from '../core/guard/rules';
import { latestRulebook } from '../core/rulebook';
import type { RecordedTurn } from './turns';

export interface Audit {
  turns: number;
  warnedAtTurn: number | null;
  stoppedAtTurn: number | null;
  /** The rule that stopped the run or, if none did, the first that warned. */
  rule: RuleName | null;
  message: string | null;
}

/** Runs the guard over a recording as it would have run live: a call that it refuses has no result. */
export function audit(turns: RecordedTurn[], rules = DEFAULT_LOOP_RULES, book = latestRulebook()): Audit {
  const outcome: Audit = {
    turns: turns.length,
    warnedAtTurn: null,
    stoppedAtTurn: null,
    rule: null,
    message: null,
  };
  let guard = NEW_GUARD;

  for (const [at, { calls, afterPerson, period }] of turns.entries()) {
    const watched = calls.map((call) => guarded(book.guard, call));
    const admitted = judgeCalls(afterPerson ? NEW_GUARD : guard, rules, book, watched);
    guard = admitted.guard;
    const results: Observation[] = [];
    for (const [n, { result, waited }] of calls.entries()) {
      if (admitted.alarms[n]) continue;
      const circumstances = { period, elapsedMs: waited === false ? 0 : undefined };
      if (result)
        results.push(observation(book.guard, watched[n]!, result.status, result.text, circumstances));
      else guard = afterLostCall(guard, rules, book, watched[n]!);
    }
    const observed = judgeResults(guard, rules, book, results);
    guard = observed.guard;

    const alarm: Alarm | undefined = gravest([...admitted.alarms, ...observed.alarms]);
    if (alarm?.action === 'stop')
      return { ...outcome, stoppedAtTurn: at + 1, rule: alarm.rule, message: alarm.message };
    if (alarm && !outcome.warnedAtTurn)
      Object.assign(outcome, { warnedAtTurn: at + 1, rule: alarm.rule, message: alarm.message });
  }
  return outcome;
}
