import { waitForJob } from '../../src/client/job/wait';
import { progressText } from '../../src/core/job/report';
import type { JobView } from '../../src/history/job/jobs';
import { Progress } from '../output/progress';
import { waitingText } from '../output/render';
import { colors } from '../output/terminal';
import { Questions } from '../run/questions';
import type { Session } from '../session';

/** How often progress gets a line where it cannot be redrawn. */
const LINE_EVERY_MS = 10_000;

/** Shows a job's progress until it has ended. With `asks`, its items' questions are put to the person at the terminal. */
export async function followJob(
  { store, client }: Session,
  id: string,
  {
    signal,
    asks,
    progress = new Progress(),
  }: { signal?: AbortSignal; asks?: boolean; progress?: Progress } = {},
): Promise<JobView> {
  const questions = new Questions(client, progress);
  let toldAt = 0;
  try {
    return await waitForJob(store, id, {
      signal,
      onWaiting: (report) =>
        asks ? questions.raise(report) : progress.line(waitingText(report), colors.yellow),
      onProgress(report) {
        progress.setStatus(progressText(report));
        if (process.stderr.isTTY || Date.now() - toldAt < LINE_EVERY_MS) return;
        toldAt = Date.now();
        progress.line(progressText(report));
      },
    });
  } finally {
    questions.withdrawAll();
    progress.end();
  }
}
