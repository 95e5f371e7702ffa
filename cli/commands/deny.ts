import { acknowledgeDecision } from '../decision';
import type { CommonFlags } from '../flags';
import { openSession } from '../session';

export default async function deny(
  id: string,
  call: string | undefined,
  flags: CommonFlags & { reason?: string },
): Promise<void> {
  const session = await openSession(flags);
  await acknowledgeDecision(session, id, 'Denied', await session.client.deny(id, call, flags.reason), flags);
}
