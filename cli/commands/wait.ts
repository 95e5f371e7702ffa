import { findJob } from '../../src/history/job/jobs';
import type { CommonFlags } from '../input/flags';
import { followJob } from '../job/follow';
import { finishJob } from '../job/render';
import { finish, waitingText } from '../output/render';
import { colors, tell } from '../output/terminal';
import { openSession } from '../session';

export default async function wait(id: string, flags: CommonFlags): Promise<number> {
  const session = await openSession(flags);
  const { client, store } = session;
  if (await findJob(store, id)) return finishJob(store, await followJob(session, id), flags);
  return finish(
    await client.wait(id, { onWaiting: (report) => tell(waitingText(report), colors.yellow) }),
    flags,
  );
}
