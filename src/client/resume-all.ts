import { messageOf, UsageError } from '../core/errors';
import { privateQueue } from '../core/ids';
import { isOpen } from '../core/run/report';
import { findJob, isJobView } from '../history/job/jobs';
import { jobOf, parentOf } from '../history/run/runs';
import type { Store } from '../history/store';
import { resumeJob } from './job/resume';
import { findRuns, type ListedRun, type ListOptions } from './list';
import { resumeRun, type ResumeOptions } from './resume';

export interface Selected {
  run: ListedRun;
  /** It was started with the `run` or `chat` command, so no worker serves its queue. */
  isPrivate: boolean;
}

/** What the filters select, or else the failed runs. Subagents and items go on only through what started them. */
export function selectToResume(store: Store, filters: ListOptions): Promise<Selected[]> {
  const { reason, stuck, status = reason || stuck ? undefined : 'failed', limit = Infinity } = filters;
  return findRuns(store, { ...filters, status, limit }, { mostScanned: Infinity }, (run, view) =>
    !isJobView(view) && (parentOf(view) ?? jobOf(view))
      ? undefined
      : { run, isPrivate: view.description.taskQueue === privateQueue(run.id) },
  );
}

/** Resumes each in turn, and gives `why` for one that it could not. */
export async function* resumeEach(
  store: Store,
  selected: Selected[],
  options: ResumeOptions,
): AsyncGenerator<{ run: ListedRun; why?: string }> {
  for (const { run, isPrivate } of selected) {
    let why;
    try {
      if (isPrivate && !isOpen(run)) throw needsItsOwnProcess(run);
      const job = run.items && (await findJob(store, run.id));
      if (job && options.model) throw new UsageError(`Cannot resume the job "${run.id}" on another model.`);
      await (job ? resumeJob(store, job, options) : resumeRun(store, run.id, options));
    } catch (error) {
      why = (error instanceof UsageError && error.cliMessage) || messageOf(error);
    }
    yield { run, why };
  }
}

const needsItsOwnProcess = ({ id, agent, items }: ListedRun) =>
  new UsageError(
    `Cannot resume "${id}": it was started with loopfuse ${items ? 'map --agent' : 'run or chat'}, so no worker serves it. Resume it with: loopfuse resume ${id}${agent === 'assistant' ? '' : ' --agent FILE'}`,
  );
