import type { CommonFlags } from '../flags';
import { finish, waitingText } from '../render';
import { openSession } from '../session';
import { colors, tell } from '../terminal';

export default async function wait(id: string, flags: CommonFlags): Promise<number> {
  const { client } = await openSession(flags);
  return finish(
    await client.wait(id, { onWaiting: (report) => tell(waitingText(report), colors.yellow) }),
    flags,
  );
}
