// Bugs that the simulation must catch. Each is one edit, made to a source file as it is loaded.
export const PLANTS = [
  {
    promise: 'crashes',
    bug: 'a run that is terminated forgets the messages that it had not read',
    file: 'src/history/recover.ts',
    from: 'return [...carried, ...said].slice(read);',
    to: 'return [];',
  },
  {
    promise: 'crashes',
    bug: 'a call that was cut off by a termination gets no result',
    file: 'src/history/recover.ts',
    from: 'callsAnswered(state, answers)',
    to: 'leftUnanswered(state, [])',
  },
  {
    promise: 'budget',
    bug: 'a lost model call is free',
    file: 'workflows/model/attempt.ts',
    from: 'run.apply(writtenOff, reservation, promptTokens)',
    to: 'run.apply(settled, reservation, NO_CHARGE)',
  },
  {
    promise: 'budget',
    bug: 'a pool lends money that is already lent',
    file: 'src/core/budget/pool.ts',
    from: 'let free = left - lent(pool.loans);',
    to: 'let free = left;',
  },
  {
    promise: 'loops',
    bug: 'the guard forgets at a rollover',
    file: 'src/core/run/transitions/lifecycle.ts',
    from: '({ ...state, context })',
    to: '({ ...state, context, guard: NEW_GUARD })',
  },
  {
    promise: 'effects',
    bug: 'a write is retried when its worker is lost',
    file: 'src/core/tools/effects.ts',
    from: "effect === 'idempotent' || didNothing(result)",
    to: "effect !== 'once' || didNothing(result)",
  },
  {
    promise: 'effects',
    bug: "a parent forgets its subagent's once call",
    file: 'workflows/tools/subagents.ts',
    from: 'report.turns > 0 && leavesEffects',
    to: 'false',
  },
  {
    promise: 'effects',
    bug: 'an approval for another call approves the one that waits',
    file: 'workflows/signals.ts',
    from: "runtime.patched('strict-decisions')",
    to: 'false',
  },
];
