import { findJob } from '../../src/history/jobs';
import type { CommonFlags } from '../flags';
import { followJob } from '../job/follow';
import { finishJob } from '../job/render';
import { finish, waitingText } from '../render';
import { openSession } from '../session';
import { colors, tell } from '../terminal';

export default async function wait(id: string, flags: CommonFlags): Promise<number> {
  const session = await openSession(flags);
  const { client, store } = session;
  if (await findJob(store, id)) return finishJob(store, await followJob(session, id), flags);
  return finish(
    await client.wait(id, { onWaiting: (report) => tell(waitingText(report), colors.yellow) }),
    flags,
  );
}
