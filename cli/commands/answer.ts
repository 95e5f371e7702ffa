import { messageOf, UsageError } from '../../src/core/errors';
import { isCallId } from '../../src/core/people/decisions';
import { acknowledgeDecision } from '../input/decision';
import type { DecisionFlags } from '../input/flags';
import { jsonObject } from '../input/json';
import { readTask } from '../input/task';
import { openSession } from '../session';

export default async function answer(
  id: string,
  first: string | undefined,
  second: string | undefined,
  flags: DecisionFlags & { error?: boolean },
): Promise<void> {
  const [call, given] = second === undefined ? [undefined, first] : [first, second];
  if (given === undefined || (call === undefined && isCallId(given)))
    throw new UsageError('Give the result too: loopfuse answer ID [CALL] RESULT');
  if (call !== undefined && !isCallId(call))
    throw new UsageError(`"${call}" is not the id of a call, such as call-3-1. Put the result in quotes.`);
  const result = await resultOf(given);
  const session = await openSession(flags);
  const decided = await session.client.answer(id, call, result, { isError: flags.error, by: flags.by });
  await acknowledgeDecision(session, id, 'Answered', decided, flags);
}

async function resultOf(given: string): Promise<unknown> {
  if (!/^\s*\{.*\}\s*$/s.test(given)) return readTask(given);
  try {
    return jsonObject(given);
  } catch (error) {
    throw new UsageError(
      `Cannot use that result. ${messageOf(error)} To send it as it is, give - and pipe it in.`,
    );
  }
}
