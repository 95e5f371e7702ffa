import { messageOf, UsageError } from '../core/errors';
import { privateQueue } from '../core/ids';
import { isOpen } from '../core/run/report';
import { parentOf } from '../history/runs';
import type { Store } from '../history/store';
import { findRuns, type ListedRun, type ListOptions } from './list';
import { resumeRun, type ResumeOptions } from './resume';

export interface Selected {
  run: ListedRun;
  /** It was started with the `run` or `chat` command, so no worker serves its queue. */
  isPrivate: boolean;
}

/** What the filters select, or else the failed runs. A subagent goes on only through its parent, so it is left out. */
export function selectToResume(store: Store, filters: ListOptions): Promise<Selected[]> {
  const { reason, stuck, status = reason || stuck ? undefined : 'failed', limit = Infinity } = filters;
  return findRuns(store, { ...filters, status, limit }, Infinity, (run, view) =>
    parentOf(view) ? undefined : { run, isPrivate: view.description.taskQueue === privateQueue(run.id) },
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
      await resumeRun(store, run.id, options);
    } catch (error) {
      why = (error instanceof UsageError && error.cliMessage) || messageOf(error);
    }
    yield { run, why };
  }
}

const needsItsOwnProcess = ({ id, agent }: ListedRun) =>
  new UsageError(
    `Cannot resume "${id}": it was started with loopfuse run or chat, so no worker serves it. Resume it with: loopfuse resume ${id}${agent === 'assistant' ? '' : ' --agent FILE'}`,
  );
