import { acknowledgeDecision } from '../input/decision';
import type { DecisionFlags } from '../input/flags';
import { openSession } from '../session';

export default async function approve(
  id: string,
  call: string | undefined,
  flags: DecisionFlags & { input?: object },
): Promise<void> {
  const { input, by } = flags;
  const session = await openSession(flags);
  const decided = await session.client.approve(id, call, { input, by });
  const shown = { ...decided, input: input ?? decided.input };
  await acknowledgeDecision(session, id, 'Approved', shown, flags);
}
