import { acknowledgeDecision } from '../decision';
import type { CommonFlags } from '../flags';
import { openSession } from '../session';

export default async function approve(
  id: string,
  call: string | undefined,
  flags: CommonFlags,
): Promise<void> {
  const session = await openSession(flags);
  await acknowledgeDecision(session, id, 'Approved', await session.client.approve(id, call), flags);
}
