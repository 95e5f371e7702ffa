import type { CommonFlags } from '../flags';
import { approvalText } from '../render';
import { acknowledge, openSession } from '../session';

export default async function approve(
  id: string,
  call: string | undefined,
  flags: CommonFlags,
): Promise<void> {
  const session = await openSession(flags);
  await acknowledge(session, id, `Approved ${approvalText(await session.client.approve(id, call))}`, flags);
}
