// What each turn changed in a run's workspace, cut to what a page can show.
import { messageOf } from '../core/errors';
import type { Store } from '../history/store';
import { turnChanges, type ChangedFile } from '../history/workspace/changes';
import type { Entry, FileDiff } from './shapes';

const MOST_FILES = 50;
const MOST_LENGTH = { file: 40_000, page: 2_000_000 };

/** Gives each turn its `changes`. The rest of a run's story is worth showing even if its files cannot be read. */
export async function withChanges(store: Store, id: string, entries: Entry[]): Promise<Entry[]> {
  let byTurn;
  try {
    byTurn = await turnChanges(store, id);
  } catch (error) {
    return [
      ...entries,
      { kind: 'event', tone: 'bad', text: `The changes to files cannot be shown: ${messageOf(error)}` },
    ];
  }
  let room = MOST_LENGTH.page;
  function shown(file: ChangedFile): FileDiff {
    const diff = diffOf(file, Math.min(room, MOST_LENGTH.file));
    room -= diff.hunks.length;
    return diff;
  }
  return entries.map((entry) => {
    const files =
      entry.kind === 'turn' && entry.calls.length > 0 && !entry.discarded && byTurn.get(entry.turn);
    return files
      ? { ...entry, changes: { count: files.length, files: files.slice(0, MOST_FILES).map(shown) } }
      : entry;
  });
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
