// A worker's part in paged results: it stores the whole of a result that may be cut, and runs `read_result`.
import { LRUCache } from 'lru-cache';
import { ToolFailure } from '../../src/agent/define';
import type { ReadRequest } from '../../src/agent/read-result';
import { within } from '../../src/clock';
import { MB } from '../../src/core/files/attachments';
import { latestRulebook } from '../../src/core/rulebook';
import { fits } from '../../src/core/text';
import { cutWithNote } from '../../src/core/tools/paging';
import { errorResult, type ToolResult } from '../../src/core/tools/results';
import { writeChunks } from '../../src/history/files/chunks';
import { packCopy, readCopy, type StoredText } from '../../src/history/files/files';
import { storePatiently } from '../files';
import { currentRun, runKey, type Host } from '../host';
import { folded, matches, page } from './pages';
import { Settled } from './results';

const CACHE_BYTES = 128 * MB;
const LONGEST_STORE_MS = 30_000;

const keyOf = (host: Host, id: string) => `${runKey(host)} ${id}`;

const refused = (message: string, advice: string) =>
  new Settled(undefined, { ...errorResult({ errorClass: 'validation', message }), advice });

export class Copies {
  private readonly cache = new LRUCache<string, StoredText & { lower?: string }, { host: Host; id: string }>({
    maxSize: CACHE_BYTES,
    // Two bytes a character, and the same again once it has been searched.
    sizeCalculation: ({ text }) => 4 * text.length + 1,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context: { host, id } }) => readCopy(host.store, currentRun(host), id),
  });

  /**
   * Cuts a whole result to `textBytes`. One over `pageBytes` is stored, since the turn's cap may yet cut it. The
   * tool has run, so a failure to store changes only the note.
   */
  async keep(
    host: Host,
    result: ToolResult,
    { textBytes, pageBytes = Infinity }: { textBytes: number; pageBytes?: number },
    leftMs = Infinity,
  ): Promise<ToolResult> {
    if (fits(result.text, pageBytes)) return result;
    const whole = result.text.toWellFormed();
    const { id, data, text, length } = packCopy(whole);
    const write = storePatiently(host, () => writeChunks(host.store, currentRun(host), id, data));
    const isStored = await within(host.clock, Math.min(leftMs, LONGEST_STORE_MS), write, () => false);
    if (isStored) this.cache.set(keyOf(host, id), { text, length });
    const readable = text.length < length ? text.length : undefined;
    const copy = { id: isStored ? id : undefined, length, readable, head: length, tail: length };
    return cutWithNote({ ...result, text: whole, copy }, textBytes, latestRulebook());
  }

  /** Its answers are `Settled`, since `afterTool` saw their text before it was stored. */
  async read(host: Host, { id, offset, search }: ReadRequest, room: number): Promise<Settled> {
    const stored = await this.cache.fetch(keyOf(host, id), { context: { host, id } }).catch(() => {
      throw new ToolFailure('Temporal did not hand over the stored result.', { errorClass: 'transient' });
    });
    if (!stored)
      return refused(
        'This run has no stored result with that id.',
        'Copy the id from the note in the cut result.',
      );
    const end = stored.text.length;
    if (offset >= end)
      return refused(`The offset is past the end: ${end} characters are stored.`, 'Give a smaller offset.');
    if (search === undefined) return new Settled(page(stored, id, offset, room));
    stored.lower ??= folded(stored.text);
    return new Settled(matches(stored, stored.lower, { id, offset, search }, room));
  }
}
