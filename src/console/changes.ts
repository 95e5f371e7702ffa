// What each turn changed in a run's workspace, cut to what a page can show.
import { LRUCache } from 'lru-cache';
import { messageOf } from '../core/errors';
import type { Snapshot } from '../core/workspace/snapshot';
import type { Store } from '../history/store';
import { turnChanges, type ChangedFile } from '../history/workspace/changes';
import type { Entry, FileDiff, Turn } from './shapes';

const MOST_FILES = 50;
const MOST_LENGTH = { file: 40_000, page: 2_000_000 };

type ByTurn = Map<number, Turn['changes']>;

/** A live page is read again at every step, and most steps change no file. */
const latest = new WeakMap<Store, LRUCache<string, ByTurn>>();

/** Gives each turn its `changes`. The rest of a run's story is worth showing even if its files cannot be read. */
export async function withChanges(
  store: Store,
  id: string,
  files: Snapshot,
  entries: Entry[],
): Promise<Entry[]> {
  const cache = latest.get(store) ?? new LRUCache<string, ByTurn>({ max: 10, ttl: 60_000 });
  latest.set(store, cache);
  const key = JSON.stringify([id, files.id, files.layer]);
  try {
    const byTurn = cache.get(key) ?? shown(await turnChanges(store, id));
    cache.set(key, byTurn);
    return entries.map((entry) =>
      entry.kind === 'turn' && entry.calls.length > 0 && !entry.discarded
        ? { ...entry, changes: byTurn.get(entry.turn) }
        : entry,
    );
  } catch (error) {
    return [
      ...entries,
      { kind: 'event', tone: 'bad', text: `The changes to files cannot be shown: ${messageOf(error)}` },
    ];
  }
}

function shown(changes: Map<number, ChangedFile[]>): ByTurn {
  let room = MOST_LENGTH.page;
  function fitted(file: ChangedFile): FileDiff {
    const diff = diffOf(file, Math.min(room, MOST_LENGTH.file));
    room -= diff.hunks.length;
    return diff;
  }
  return new Map(
    [...changes].map(([turn, files]) => [
      turn,
      { count: files.length, files: files.slice(0, MOST_FILES).map(fitted) },
    ]),
  );
}

function diffOf({ path, status, executable, link, binary, patch }: ChangedFile, room: number): FileDiff {
  const lines = binary ? [] : hunksIn(patch.toString()).split('\n');
  const whole = lines.join('\n');
  const isCut = whole.length > room;
  return {
    path,
    status,
    kind: link ? 'link' : binary ? 'binary' : executable ? 'executable' : undefined,
    added: lines.filter((line) => line.startsWith('+')).length,
    removed: lines.filter((line) => line.startsWith('-')).length,
    hunks: isCut ? whole.slice(0, room).toWellFormed() : whole,
    isCut,
  };
}

/** A file that becomes a link has two patches, each with a header. */
const hunksIn = (patch: string) =>
  patch
    .split(/(?<=\n)(?=diff --git )/)
    .map((part) => (part.includes('\n@@ ') ? part.slice(part.indexOf('\n@@ ') + 1) : ''))
    .join('')
    .replace(/\n$/, '');
