import type { AgentFlags, CommonFlags } from '../flags';
import { hosting } from '../host';
import type { AgentFile } from '../load';
import type { Session } from '../session';
import { finishJob } from './render';

/** How `map` and `resume` see a job through in this process. */
export function hostJob(
  id: string,
  file: AgentFile,
  flags: CommonFlags & AgentFlags,
  begin: (session: Session) => Promise<string>,
): Promise<number> {
  return hosting('job', id, file, flags, begin, async (local) =>
    finishJob(local.session.store, await local.serveUntil(() => local.attendJob()), flags),
  );
}
