import { hasTaken, isUnanswered } from '../../core/conversation/messages';
import { runOf } from '../../core/ids';
import { isCarried, type Execution } from '../../core/run/input';
import { isOpen, type Report } from '../../core/run/report';
import { reportOf } from '../../core/run/state';
import { caughtUp } from '../../core/run/transitions';
import { Journal } from '../journal/journal';
import { firstState, readExecution, readTail } from '../run/runs';
import type { Store } from '../store';
import { withMessages } from './messages';

/** The report with which the reply to a message last ended, if it has ended and Temporal still has that. */
export async function readReply(
  store: Store,
  latest: Execution,
  messageId: string,
): Promise<Report | undefined> {
  try {
    for (let execution: Execution | undefined = latest; execution;) {
      const journal: Journal = new Journal(store, execution);
      const [{ input }, { milestone, text }] = await Promise.all([
        journal.start(),
        readTail(
          journal,
          true,
          ({ messages, standing }) => !isOpen(standing) && Boolean(messages?.includes(messageId)),
        ),
      ]);
      const first = milestone && (milestone.state ?? (await firstState(journal, input)));
      if (first)
        return reportOf(
          runOf(execution.workflowId),
          caughtUp(first, milestone.checkpoint, text),
          milestone.standing,
        );
      execution = isCarried(input) ? input.from : undefined;
    }
  } catch (error) {
    if (!store.isGone(error)) throw error;
  }
  return undefined;
}

/** For a message whose reply never ended: the report of the execution that was terminated in the middle of it. */
export async function readCutOff(
  store: Store,
  latest: Execution,
  messageId: string,
): Promise<Report | undefined> {
  for (let execution: Execution | undefined = latest; execution;) {
    const description = await store.describe(execution.workflowId, execution.runId);
    if (!description) break;
    const { input } = await new Journal(store, execution).start();
    if (!['RUNNING', 'CONTINUED_AS_NEW'].includes(description.status)) {
      const { state, journal, closedItself, report } = await readExecution(store, description);
      const whole = state && (closedItself ? state : await withMessages(journal, state));
      const cameHere = !hasTaken(state?.conversation, messageId) && hasTaken(whole?.conversation, messageId);
      if (cameHere || isUnanswered(state?.conversation, messageId)) return report;
    }
    execution = isCarried(input) ? input.from : undefined;
  }
  return undefined;
}
