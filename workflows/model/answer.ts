import { ANSWERED, stopped, type Ending } from '../../src/core/run/report';
import { answerAccepted, answerRejected, outOfRepairs } from '../../src/core/run/transitions/replies';
import { oneLine } from '../../src/core/text';
import type { Run } from '../run';

/** Takes the model's last text as the answer or, if that must fit a schema and does not, asks for a repair. */
export async function acceptAnswer(run: Run): Promise<Ending | undefined> {
  const { agent, text, rules } = run.state;
  if (!rules.typed) return ANSWERED;
  const checked = await run.runtime.runFree('checkOutput', { agent, text }, 'check the answer');
  if (!('problem' in checked)) {
    run.apply(answerAccepted);
    return { status: 'answered', message: ANSWERED.message, output: checked.output };
  }

  const lastTry = outOfRepairs(run.state);
  run.apply(answerRejected, checked.problem);
  run.step({
    kind: 'run',
    decision: lastTry ? 'escalate' : 'retry',
    message: `the answer does not fit: ${oneLine(checked.problem, 200)}`,
  });
  if (!lastTry) return undefined;
  return stopped(
    'output',
    `The answer did not fit the output schema, even after the model was asked ${run.book.replies.repairs} times to correct it.`,
  );
}
