import type { CommonFlags } from '../input/flags';
import { acknowledge, openSession } from '../session';

export default async function stop(id: string, flags: CommonFlags & { by?: string }): Promise<void> {
  const session = await openSession(flags);
  const stopped = await session.client.stop(id, { by: flags.by });
  const done = stopped ? 'The reply is stopped. The conversation stays open.' : 'No reply is under way.';
  await acknowledge(session, id, done, flags, { stopped });
}
