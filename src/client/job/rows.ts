// Turns what a caller or a file gives into a job's items, or names every row that cannot be one.
import { varsToSend } from '../../agent/vars';
import { messageOf, UsageError } from '../../core/errors';
import { itemRunId, MOST_ITEMS, problemsText, type Item } from '../../core/job/items';
import { isRecord } from '../../core/json';
import { oneLine } from '../../core/text';
import type { Content } from '../../core/transcript/content';
import type { File } from '../../history/files/files';
import { splitContent } from '../attachments';
import { fitContent } from '../given-files';

/** `where` names it for a person, as `line 7` does. */
export type Row = { where: string } & ({ value: unknown } | { problem: string });

const LONGEST_ID = 2000;

export const tooManyItems = (): UsageError =>
  new UsageError(
    `A job takes up to ${MOST_ITEMS.toLocaleString('en')} items: split these into several jobs.`,
  );

/** With the attachments that its task refers to. */
export type GivenItem = Item & { files?: File[] };

export async function itemsOf(rows: Iterable<Row>, source: string): Promise<GivenItem[]> {
  const items: GivenItem[] = [];
  const problems: string[] = [];
  const seen = new Map<string, string>();
  let number = 0;
  for (const row of rows) {
    if (++number > MOST_ITEMS) throw tooManyItems();
    try {
      if ('problem' in row) throw new UsageError(`${row.where}: ${row.problem}`);
      const item = await itemOf(row.value, number, row.where);
      const key = itemRunId('', item.id);
      if (seen.has(key))
        throw new UsageError(
          `${row.where}: the id ${oneLine(JSON.stringify(item.id), 80)} is also that of ${seen.get(key)}.`,
        );
      seen.set(key, row.where);
      items.push(item);
    } catch (error) {
      problems.push(oneLine(messageOf(error), 300));
    }
  }
  if (problems.length > 0) throw new UsageError(problemsText(`Cannot use ${source}`, problems));
  if (items.length === 0) throw new UsageError(`There are no tasks in ${source}.`);
  return items;
}

async function itemOf(value: unknown, number: number, where: string): Promise<GivenItem> {
  const refuse = (problem: string) => new UsageError(`${where}: ${problem}`);
  const given = typeof value === 'string' ? { task: value } : value;
  if (!isRecord(given)) throw refuse('it must be like { "id": "a", "task": "..." }.');
  if (given.task === undefined)
    throw refuse(`it has no "task", only ${Object.keys(given).join(', ') || '{}'}.`);
  if (typeof given.task === 'number') throw refuse('the task must be text.');
  let split;
  try {
    split = splitContent('task', await fitContent('task', given.task as Content));
  } catch (error) {
    throw refuse(messageOf(error));
  }

  const id = (typeof given.id === 'string' ? given.id.trim() || undefined : given.id) ?? number;
  if (typeof id !== 'string' && !Number.isFinite(id)) throw refuse('the id must be text or a number.');
  if (typeof id === 'number' && Math.abs(id) > Number.MAX_SAFE_INTEGER)
    throw refuse('the id has more digits than a number can keep: put it in quotes.');
  if (typeof id === 'string' && id.length > LONGEST_ID)
    throw refuse(`the id is over ${LONGEST_ID} characters.`);
  const vars = varsToSend(given.vars ?? undefined, where);
  return {
    id: id as Item['id'],
    task: split.content,
    files: split.files.length > 0 ? split.files : undefined,
    vars: vars && Object.keys(vars).length > 0 ? vars : undefined,
  };
}
