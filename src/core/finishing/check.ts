// What the verdict of the agent's `done` does to a run.
import type { Diagnosis } from '../guard/diagnosis';
import { stopped, type Ending } from '../run/report';
import { bookOf, type RunState } from '../run/state';
import { oneLine } from '../text';
import { quoted, runnerNote } from '../transcript/authors';
import type { Unmet } from './shapes';

export const checkPassed = (state: RunState): RunState => ({ ...state, unmet: undefined });

/** The note stays for a resume, even where the run stops. */
export const checkFailed = (state: RunState, unmet: Unmet): RunState => ({
  ...state,
  unmet: { ...unmet, turns: [...(state.unmet?.turns ?? []), state.turns] },
  pending: [...state.pending, runnerNote(bookOf(state).finishing.says.unmet(quoted(unmet.text)))],
});

export function outOfChecks(state: RunState): Ending | undefined {
  const { unmet } = state;
  if (!unmet || unmet.turns.length < bookOf(state).finishing.mostFailures) return undefined;
  return stopped('not_done', { code: 'not-done', times: unmet.turns.length, text: oneLine(unmet.text, 500) });
}

const CAUSES = {
  unfinished_work: {
    summary: 'The model kept answering with work that the check did not accept.',
    fix: 'Have the check say exactly what is missing, and say in the instructions what it asks for. Or try a stronger model, with escalate or resume --model.',
  },
  broken_check: {
    summary: 'The check gave no verdict, so the answer may or may not be right.',
    fix: 'Make done return true, or text that says what is missing. If it needs more time, raise timeouts.done.',
  },
};

export function withChecksCause(diagnosis: Diagnosis, { unmet }: RunState, { reason }: Ending): Diagnosis {
  if (reason !== 'not_done' || !unmet) return diagnosis;
  const cause = unmet.isBroken ? 'broken_check' : 'unfinished_work';
  return { ...diagnosis, cause, ...CAUSES[cause], turns: unmet.turns };
}
