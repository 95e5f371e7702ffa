import { admit, gravest, NEW_GUARD, observe, type Alarm } from '../core/guard';
import { DEFAULT_LOOP_RULES, type RuleName } from '../core/guard-rules';
import { guarded, observation } from '../core/observation';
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
export function audit(turns: RecordedTurn[], rules = DEFAULT_LOOP_RULES): Audit {
  const outcome: Audit = {
    turns: turns.length,
    warnedAtTurn: null,
    stoppedAtTurn: null,
    rule: null,
    message: null,
  };
  let guard = NEW_GUARD;

  for (const [at, { calls, afterPerson }] of turns.entries()) {
    const watched = calls.map(guarded);
    const admitted = admit(afterPerson ? NEW_GUARD : guard, rules, watched);
    const results = calls.flatMap(({ result }, n) =>
      result && !admitted.alarms[n] ? observation(watched[n]!, result.status, result.text) : [],
    );
    const observed = observe(admitted.guard, rules, results);
    guard = observed.guard;

    const alarm: Alarm | undefined = gravest([...admitted.alarms, ...observed.alarms]);
    if (alarm?.action === 'stop')
      return { ...outcome, stoppedAtTurn: at + 1, rule: alarm.rule, message: alarm.message };
    if (alarm && !outcome.warnedAtTurn)
      Object.assign(outcome, { warnedAtTurn: at + 1, rule: alarm.rule, message: alarm.message });
  }
  return outcome;
}
