import { attachmentsIn } from '../../src/core/conversation/attachments';
import type { SideRequest } from '../../src/core/conversation/context';
import { tokenBound } from '../../src/core/conversation/messages';
import { shrinkResults } from '../../src/core/conversation/results-message';
import type { StopReason } from '../../src/core/guard/diagnosis';
import { wrappedUp } from '../../src/core/run/transitions/replies';
import { foundTokens } from '../../src/core/run/state';
import type { Run } from '../run';
import { askModel, overrun } from './ask-model';
import { tokensPerByte } from './prompt-size';

/** After any other stop, the model has already shown that it cannot answer. */
const WORTH_ASKING: StopReason[] = ['budget', 'tokens', 'turns', 'time', 'loop'];

/** Asks for a best-effort answer, with what was set aside for it. */
export async function wrapUp(run: Run, reason: StopReason): Promise<void> {
  if (!run.savingForWrapUp || run.family.braked || !WORTH_ASKING.includes(reason)) return;
  run.savingForWrapUp = false;
  if (run.turnsLeft <= 0) return;
  const side: SideRequest = {
    purpose: 'wrap-up',
    forbidTools: true,
    instruction: run.book.says.wrapUp(reason),
  };
  const resultRoom = Math.floor(run.book.budget.wrapUp.newTokens / Math.max(2, tokensPerByte(run)));
  let answer = await askModel(run, side);
  const { pending } = run.state;
  // The last results can be far larger than what was set aside for them.
  const isShort = 'ending' in answer && answer.ending.status === 'stopped';
  const mayBeAttachments = !('reply' in answer || 'later' in answer) && attachmentsIn(pending).length > 0;
  if (mayBeAttachments || (isShort && tokenBound(pending) + foundTokens(run.state, pending) > resultRoom))
    answer = await askModel(run, side, shrinkResults(pending, resultRoom, run.book));
  if (!('reply' in answer)) return;
  if (run.isCurrent) overrun(run, answer);
  run.apply(wrappedUp, answer.reply);
  run.step({ kind: 'model', decision: 'continue', message: 'wrapped up' });
}
