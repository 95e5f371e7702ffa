import type { CommonFlags } from '../flags';
import { approvalText } from '../render';
import { acknowledge, openSession } from '../session';

export default async function deny(
  id: string,
  call: string | undefined,
  flags: CommonFlags & { reason?: string },
): Promise<void> {
  const session = await openSession(flags);
  await acknowledge(
    session,
    id,
    `Denied ${approvalText(await session.client.deny(id, call, flags.reason))}`,
    flags,
  );
}
