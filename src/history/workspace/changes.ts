// What a run changed in its workspace, read with no worker.
import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { UsageError } from '../../core/errors';
import { plural } from '../../core/text';
import { EMPTY_TREE, type Snapshot } from '../../core/workspace/snapshot';
import { checkpointIn, filesIn } from '../journal/events';
import { journalsBack } from '../journal/executions';
import { readRun, type RunView } from '../run/runs';
import type { Store } from '../store';
import { readBase } from './bases';
import { joinPacks, readLayers } from './layers';
import { asInput, pathIn, readable, Repository, type RawPath } from './repository';

export interface ChangedFile {
  /** From the workspace's root. */
  path: string;
  status: 'added' | 'changed' | 'deleted';
  executable: boolean;
  /** A symbolic link, whose `content` is its target. */
  link: boolean;
  binary: boolean;
  /** Absent for a deleted file. */
  content?: Buffer;
  /** This file's part of a patch for `git apply`. It is bytes, since a text need not be UTF-8. */
  patch: Buffer;
}

/** Against what the workspace began with: as the files are now, or as they were at the end of a turn. */
export async function changedFiles(store: Store, id: string, turn?: number): Promise<ChangedFile[]> {
  const files = await filesAt(store, await readRun(store, id, { text: false }), turn);
  return unpacked(store, files, (repository) =>
    between(repository, files.base?.tree ?? EMPTY_TREE, files.tree),
  );
}

/**
 * What each turn changed, by its number, or only `turn`. A turn that changed nothing is left out, and a run without a
 * workspace has none. Asking for all at once fetches the files once.
 */
export async function turnChanges(
  store: Store,
  id: string,
  turn?: number,
): Promise<Map<number, ChangedFile[]>> {
  const view = await readRun(store, id, { text: false });
  const ends = view.state?.files ? await turnEnds(store, view, turn === undefined ? 0 : turn - 1) : [];
  const steps = ends.flatMap(({ turn: number, files }, at) => {
    const from = ends[at - 1]?.files.tree ?? files.tree;
    return from !== files.tree && number === (turn ?? number) ? { number, from, files } : [];
  });
  const changes = new Map<number, ChangedFile[]>();
  if (steps.length > 0)
    await unpacked(store, steps.at(-1)!.files, async (repository) => {
      for (const { number, from, files } of steps)
        changes.set(number, await between(repository, from, files.tree));
    });
  return changes;
}

/** Writes all the files into a folder that is new or empty. */
export async function exportFiles(store: Store, id: string, out: string, turn?: number): Promise<void> {
  const files = await filesAt(store, await readRun(store, id, { text: false }), turn);
  const refuse = (why: string) => new UsageError(`Cannot write the files to ${out}: ${why}.`);
  const root = resolve(out);
  const present = await mkdir(root, { recursive: true })
    .then(() => readdir(root))
    .catch((error: Error) => Promise.reject(refuse(error.message)));
  if (present.length > 0) throw refuse('it is not empty. Name a new folder, or apply --diff to this one');
  await unpacked(
    store,
    files,
    async (repository, emptyFolders) => {
      await repository.checkOut(files.tree);
      for (const folder of emptyFolders) await mkdir(pathIn(root, folder), { recursive: true });
    },
    root,
  );
}

export async function filesAt(store: Store, view: RunView, turn?: number): Promise<Snapshot> {
  const { id, turns } = view.report;
  const cannot = `Cannot read the files of "${id}":`;
  if (!view.state?.files) throw new UsageError(`${cannot} it has no workspace, or has not begun.`);
  if (turn === undefined) return view.state.files;
  if (!Number.isInteger(turn) || turn < 0) throw new UsageError(`${cannot} a turn is a whole number.`);
  if (turn > turns) throw new UsageError(`${cannot} it has taken ${plural(turns, 'turn')}.`);
  const found = (await turnEnds(store, view, turn)).findLast((end) => end.turn <= turn);
  if (found) return found.files;
  throw new UsageError(
    `${cannot} it had no workspace at turn ${turn}, or retention has deleted that part of its history.`,
  );
}

/** The files at the end of each turn, oldest first, back to `first` or as far as the history goes. */
async function turnEnds(store: Store, { journal, state }: RunView, first: number) {
  const ends = [{ turn: state!.turns, files: state!.files! }];
  for await (const [each] of journalsBack(store, journal.execution))
    for await (const event of each.backwards()) {
      if (ends[0]!.turn <= first) return ends;
      const checkpoint = await checkpointIn(event);
      const files = checkpoint && ((await filesIn(event)) ?? checkpoint.files);
      if (files && checkpoint.turns < ends[0]!.turn) ends.unshift({ turn: checkpoint.turns, files });
    }
  return ends;
}

async function unpacked<T>(
  store: Store,
  files: Snapshot,
  use: (repository: Repository, emptyFolders: RawPath[]) => Promise<T>,
  root?: string,
): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), 'loopfuse-files-'));
  try {
    const repository = await Repository.create(dir, root);
    const layers = await readLayers(store, files);
    if (files.base) await readBase(store, files.base, repository.packs);
    if (layers.length > 0) await repository.addPack(joinPacks(layers));
    return await use(repository, layers.at(-1)?.emptyFolders ?? []);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

async function between(repository: Repository, from: string, to: string): Promise<ChangedFile[]> {
  const changes = await repository.changes(from, to);
  const objects = changes.flatMap(({ status, object }) => (status === 'D' ? [] : object));
  const contents = contentsIn(
    await repository.git(['cat-file', '--batch'], { input: asInput(objects, '\n') }),
  );
  const whole = await repository.git([
    'diff-tree',
    '-r',
    '--no-renames',
    '--binary',
    '--full-index',
    from,
    to,
  ]);
  const patches = sectionsOf(whole);
  return changes.map(({ path, status, mode, object }) => {
    // A file that becomes a link, or the reverse, is deleted and then added.
    const patch = Buffer.concat(patches.splice(0, status === 'T' ? 2 : 1));
    return {
      path: readable(path),
      status: status === 'A' ? 'added' : status === 'D' ? 'deleted' : 'changed',
      executable: mode === '100755',
      link: mode === '120000',
      binary: patch.includes('\nGIT binary patch\n'),
      ...(status !== 'D' && { content: contents.get(object) }),
      patch,
    };
  });
}

/** `cat-file --batch` gives each object after a line with its hash, type and size. */
function contentsIn(output: Buffer): Map<string, Buffer> {
  const contents = new Map<string, Buffer>();
  for (let at = 0; at < output.length;) {
    const start = output.indexOf('\n', at) + 1;
    const [object, , size] = output.toString('latin1', at, start).split(' ');
    contents.set(object!, output.subarray(start, start + Number(size)));
    at = start + Number(size) + 1;
  }
  return contents;
}

/** No line of a file's content begins so, since each has a mark before it. */
function sectionsOf(patch: Buffer): Buffer[] {
  const sections = [];
  for (let at = 0, end; at < patch.length; at = end) {
    end = patch.indexOf('\ndiff --git ', at) + 1 || patch.length;
    sections.push(patch.subarray(at, end));
  }
  return sections;
}
