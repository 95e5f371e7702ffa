import { randomBytes } from 'node:crypto';
import { checkLabels } from '../agent/labels';
import * as options from '../agent/options';
import { mistake, UsageError } from '../core/errors';
import { isJob } from '../core/ids';
import { forItsFormat } from '../core/run/format';
import { isCarried, poolOf, type RunInput } from '../core/run/input';
import { varsHash } from '../core/run/vars';
import { contentHash, contentText, type Content } from '../core/transcript/content';
import { writeFiles, type File } from '../history/files/files';
import { genuine, newest } from '../history/journal/executions';
import { findIfUsed } from '../history/journal/resumes';
import { varsHashOf } from '../history/run/runs';
import type { Store } from '../history/store';
import { splitContent } from './attachments';
import { callerSpan } from './caller';
import { fitContent } from './given-files';
import { showPool } from './pools';

export function newId(agent: string): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll('-', '');
  return `${agent}-${day}-${randomBytes(4).toString('hex')}`;
}

/** Gives the task as it is to be stored, and its files. */
export function checkSubmission(
  id: string,
  { agent, task, limits, agentLimits, labels }: RunInput,
): { content: Content; files: File[] } {
  options.parse(options.name, agent, 'Cannot use that agent name');
  options.parse(options.limits, limits ?? {}, 'Cannot use those limits');
  options.parse(options.limits, agentLimits ?? {}, `Cannot use the limits of "${agent}"`);
  checkLabels(labels, `Cannot run "${agent}"`);
  const split = splitContent('task', task);
  checkId(id);
  return split;
}

export function checkId(id: string): void {
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@+=/-]{0,199}$/u.test(id)) {
    throw new UsageError(
      'Cannot use that id: it must be up to 200 letters, digits and _ . : @ + = / -, starting with a letter or digit.',
    );
  }
}

/** Starts a run, or attaches to the one that has this id, agent and task. True if it started one. */
export async function startRun(
  store: Store,
  id: string,
  taskQueue: string,
  given: RunInput,
): Promise<boolean> {
  const { content, files } = checkSubmission(id, { ...given, task: await fitContent('task', given.task) });
  const input = { ...callerSpan(), ...given, task: content };
  // A pool that does not exist is a mistake to report now, not a reason for the run to stop later.
  if (input.pool !== undefined) await showPool(store, input.pool);
  // Retention deletes a run's first execution before its resumes, and Temporal then forgets the id.
  // The workflow looks again, so an index that cannot be read need not keep a new run from starting.
  const exists = await findIfUsed(store, id).catch(() => undefined);
  if (exists && isJob(exists)) throw new UsageError(`The id "${id}" belongs to a job: choose another id.`);
  if (!exists) await writeFiles(store, id, files);
  if (!exists && (await store.start(id, taskQueue, forItsFormat(id, input), contentText(content))))
    return true;
  const { input: first, description } = await genuine(store, await newest(store, id));
  const taskHash = first && (isCarried(first) ? first.state.taskHash : contentHash(first.task));
  if (first?.agent === input.agent && taskHash === contentHash(content)) {
    if (input.vars !== undefined && varsHash(input.vars) !== varsHashOf({ input: first }))
      throw new UsageError(`The id "${id}" belongs to a run with other vars: choose another id.`);
    // Submitting again brings back a file that is gone.
    if (exists) await writeFiles(store, id, files);
    if (description.status !== 'RUNNING' && description.status !== 'COMPLETED')
      refuseOtherPool(id, poolOf(first), input.pool);
    return false;
  }
  const difference = first?.agent === input.agent ? 'another task' : `agent "${first?.agent}"`;
  throw new UsageError(`The id "${id}" belongs to a run with ${difference}: choose another id.`);
}

/** Attaching would hand back the old ending, as if the new pool had been tried. */
function refuseOtherPool(id: string, had: string | undefined, wanted: string | undefined): void {
  if (wanted === undefined || wanted === had) return;
  const where = had === undefined ? 'with no pool' : `on the pool "${had}"`;
  throw mistake(`The run "${id}" ended without an answer ${where}. To go on with it on "${wanted}",`, {
    code: `use client.resume("${id}", { pool: "${wanted}" }).`,
    cli: `use loopfuse resume ${id} --pool ${wanted}`,
  });
}
