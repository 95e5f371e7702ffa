// Retention deletes closed executions, so a conversation has each that it leaves behind archived.
import { archivedIs } from '../../src/core/conversation/transitions';
import { messageOf } from '../../src/core/errors';
import type { Run } from '../run';

/** Whether an earlier execution may lack an archive, as after a cancel, a termination or an earlier release. */
export const isArchiveDue = (run: Run): boolean => isKept(run) && run.state.conversation?.archived !== true;

export const isKept = (run: Run): boolean => run.state.conversation?.idles === true && run.isCurrent;

/** A failure is no reason to end the conversation. Retention takes days, and the next reply brings another try. */
export async function archive(run: Run, { rollsOver = false } = {}): Promise<void> {
  const { runtime } = run;
  try {
    await runtime.runFree('archive', { runId: runtime.execution.id, rollsOver }, 'archive the history');
    run.apply(archivedIs, true);
  } catch (error) {
    if (runtime.endingIn(error)) throw error;
    run.apply(archivedIs, false);
    run.note({ code: 'not-archived', text: messageOf(error) }, 'warn');
  }
}
