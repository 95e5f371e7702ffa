// The items of a job, kept in pages as attachments are: apart from its history, and for as long as it exists.
import stringify from 'safe-stable-stringify';
import { UsageError } from '../../core/errors';
import { MB } from '../../core/files/attachments';
import { hash } from '../../core/ids';
import type { Item } from '../../core/job/items';
import type { ItemsRef } from '../../core/job/state';
import { sha256 } from '../files/files';
import type { Store } from '../store';

/** One item may be larger, by its vars. */
const PAGE_BYTES = MB;
export const MOST_JOB_BYTES = 256 * MB;

const pageId = (job: string, ref: ItemsRef, page: number) =>
  `loopfuse-file#${hash(`${job} ${ref.sha256}`, 40)}#${page + 1}`;

/** Equal items give equal pages, however their file was saved. */
export function paged(items: Item[]): { ref: ItemsRef; pages: Buffer[] } {
  const groups: string[][] = [];
  let [room, total] = [0, 0];
  for (const item of items) {
    const json = stringify(item);
    const bytes = Buffer.byteLength(json) + 1;
    if ((total += bytes) > MOST_JOB_BYTES)
      throw new UsageError(
        `The items are over the limit of ${MOST_JOB_BYTES / MB} MB: split them into several jobs.`,
      );
    if (bytes > room) {
      groups.push([]);
      room = PAGE_BYTES;
    }
    groups.at(-1)!.push(json);
    room -= bytes;
  }
  const pages = groups.map((group) => Buffer.from(`[${group.join(',')}]`));
  const ref = {
    sha256: sha256(Buffer.from(pages.map(sha256).join())),
    pages: groups.map(({ length }) => length),
  };
  return { ref, pages };
}

export async function writePages(store: Store, job: string, ref: ItemsRef, pages: Buffer[]): Promise<void> {
  for (const [at, page] of pages.entries()) await store.putChunk(pageId(job, ref, at), job, page);
}

export async function readPage(store: Store, job: string, ref: ItemsRef, page: number): Promise<Item[]> {
  const data = await store.getChunk(pageId(job, ref, page));
  if (!data) throw new UsageError(`Temporal no longer has the items of the job "${job}".`);
  return JSON.parse(Buffer.from(data).toString()) as Item[];
}

/** The page that holds an item, and its place there. */
export function placeOf({ pages }: ItemsRef, at: number): [page: number, place: number] {
  let page = 0;
  for (; at >= pages[page]!; page++) at -= pages[page]!;
  return [page, at];
}
