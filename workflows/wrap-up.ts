import { WRAP_UP } from '../src/core/budget';
import { tokenBound } from '../src/core/messages';
import type { Aside } from '../src/core/protocol';
import { saidIn } from '../src/core/replies';
import type { StopReason } from '../src/core/report';
import { shrinkResults } from '../src/core/results';
import { askModel } from './ask-model';
import type { Run } from './run';

/** After any other stop, the model has already shown that it cannot answer. */
const WORTH_ASKING: StopReason[] = ['budget', 'tokens', 'turns', 'time', 'loop'];

/** Asks for a best-effort answer, with what was set aside for it. The transcript is left as it was, for a resume. */
export async function wrapUp(run: Run, reason: StopReason): Promise<void> {
  const { state } = run;
  if (!run.savingForWrapUp || run.overbilled || !WORTH_ASKING.includes(reason)) return;
  run.savingForWrapUp = false;
  if (run.turnsLeft <= 0) return;
  const aside: Aside = {
    purpose: 'wrap-up',
    forbidTools: true,
    instruction: `The run is being stopped (${reason}). Give your best answer now from what you have. Say what is done, and what is not.`,
  };
  let answer = await askModel(run, aside);
  if (
    'ending' in answer &&
    answer.ending.status === 'stopped' &&
    tokenBound(state.pending) > WRAP_UP.newTokens / 2
  ) {
    // The last results can be far larger than what was set aside for them.
    answer = await askModel(run, aside, shrinkResults(state.pending, WRAP_UP.newTokens / 2));
  }
  if (!('reply' in answer)) return;
  state.turns += 1;
  state.text = saidIn(answer.reply) || state.text;
  run.step({ kind: 'model', decision: 'continue', message: 'wrapped up' });
}
