import { acknowledgeDecision } from '../input/decision';
import type { DecisionFlags } from '../input/flags';
import { openSession } from '../session';

export default async function deny(
  id: string,
  call: string | undefined,
  flags: DecisionFlags & { reason?: string },
): Promise<void> {
  const session = await openSession(flags);
  const decided = await session.client.deny(id, call, flags.reason, { by: flags.by });
  await acknowledgeDecision(session, id, 'Denied', decided, flags);
}
