import { runnerNote } from '../src/core/messages';
import { ANSWERED, stopped, type Ending } from '../src/core/report';
import { oneLine } from '../src/core/text';
import { chore } from './activities';
import type { Run } from './run';

const MOST_REPAIRS = 2;

/** Takes the model's last text as the answer or, if that must fit a schema and does not, asks for a repair. */
export async function acceptAnswer(run: Run): Promise<Ending | undefined> {
  const { state } = run;
  if (!state.rules.typed) return ANSWERED;
  const checked = await chore('checkOutput', { agent: state.agent, text: state.text }, 'check the answer');
  const spent = !('problem' in checked) || state.repairs >= MOST_REPAIRS;
  state.repairs = spent ? 0 : state.repairs + 1;
  if (!('problem' in checked))
    return { status: 'answered', message: ANSWERED.message, output: checked.output };

  run.step({
    kind: 'run',
    decision: spent ? 'escalate' : 'retry',
    message: `the answer does not fit: ${oneLine(checked.problem, 200)}`,
  });
  state.pending = [
    runnerNote(
      `Your answer does not fit the required schema. Reply with only the corrected JSON.\n${checked.problem}`,
    ),
  ];
  return spent
    ? stopped('output', `The answer did not fit the output schema, even after ${MOST_REPAIRS} repairs.`)
    : undefined;
}
