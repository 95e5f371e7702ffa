import { attachmentsIn } from '../../src/core/files/attachments';
import type { StopReason } from '../../src/core/guard/diagnosis';
import { answerAccepted, answerRejected, outOfRepairs, wrappedUp } from '../../src/core/model/transitions';
import { ANSWERED, said, stopped, type Ending } from '../../src/core/run/report';
import { foundTokens, routeOf } from '../../src/core/run/state';
import { oneLine } from '../../src/core/text';
import type { SideRequest } from '../../src/core/transcript/context';
import { tokenBound } from '../../src/core/transcript/messages';
import { shrinkResults } from '../../src/core/transcript/results-message';
import { checkDone } from '../finishing';
import type { Run } from '../run';
import { askModel, overrun } from './ask-model';
import { tokensPerByte } from './reserve';

/** Takes the model's last text as the answer, if it fits the agent's schema and passes its check. No other path answers. */
export async function acceptAnswer(run: Run): Promise<Ending | undefined> {
  const { agent, text, rules } = run.state;
  const { doneMs } = rules.timeouts;
  if (!rules.typed) return doneMs ? checkDone(run, ANSWERED, doneMs) : ANSWERED;
  const checked = await run.runtime.runFree('checkOutput', { agent, text }, 'check the answer');
  if (!('problem' in checked)) {
    run.apply(answerAccepted);
    const answer = { status: 'answered', ...said(ANSWERED.fact), output: checked.output } as const;
    return doneMs ? checkDone(run, answer, doneMs) : answer;
  }

  const lastTry = outOfRepairs(run.state);
  run.apply(answerRejected, checked.problem);
  run.note({ code: 'unfit-answer', text: oneLine(checked.problem, 200) }, lastTry ? 'escalate' : 'retry');
  if (!lastTry) return undefined;
  return stopped('output', { code: 'unfit-answers', times: run.book.replies.repairs });
}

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
  const route = routeOf(run.state);
  const resultRoom = Math.floor(run.book.budget.wrapUp.newTokens / Math.max(2, tokensPerByte(run, route)));
  let answer = await askModel(run, side);
  const { pending } = run.state;
  // The last results can be far larger than what was set aside for them.
  const isShort = 'ending' in answer && answer.ending.status === 'stopped';
  const mayBeAttachments = !('reply' in answer || 'later' in answer) && attachmentsIn(pending).length > 0;
  if (
    mayBeAttachments ||
    (isShort && tokenBound(pending, 1, route.bounds) + foundTokens(run.state, pending) > resultRoom)
  )
    answer = await askModel(run, side, shrinkResults(pending, resultRoom, run.book));
  if (!('reply' in answer)) return;
  if (run.isCurrent) overrun(run, answer);
  run.apply(wrappedUp, answer.reply);
  run.step({ kind: 'model', decision: 'continue', fact: { code: 'wrapped-up' } });
}
