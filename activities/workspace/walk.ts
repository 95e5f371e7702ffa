// Finds the files under folders that git does not know yet. Git's own walk stops at a nested repository, and passes
// over empty folders.
import { lstat, readdir } from 'node:fs/promises';
import { megabytes } from '../../src/core/files/attachments';
import { WORKSPACE_LIMITS } from '../../src/core/workspace/snapshot';
import { asInput, pathIn, type RawPath, type Repository } from '../../src/history/workspace/repository';

/** Why files cannot be kept. Its message ends a sentence. */
export class NotKept extends Error {}

export interface Found {
  files: RawPath[];
  emptyFolders: RawPath[];
  /** Each `.git` that was met. Git cannot hold one. */
  repositories: RawPath[];
}

export const parentOf = (path: RawPath): RawPath => path.slice(0, path.lastIndexOf('/', path.length - 2) + 1);

export function checkCount(count: number): void {
  const { files } = WORKSPACE_LIMITS;
  if (count > files) throw new NotKept(`a workspace holds at most ${files.toLocaleString('en')} files`);
}

/** A folder's path ends with a slash, and that of the root is empty. Links are files, and are not followed. */
export async function walk(
  repository: Repository,
  from: RawPath[],
  isLeftOut: (path: RawPath) => boolean = () => false,
): Promise<Found> {
  const found: Found = { files: [], emptyFolders: [], repositories: [] };
  for (let folders = from; folders.length > 0;) {
    const entries = (await Promise.all(folders.map((folder) => entriesOf(repository.root, folder)))).flat();
    const isGit = (path: RawPath) => /(^|\/)\.git\/?$/i.test(path);
    found.repositories.push(...entries.filter(isGit));
    const kept = await unignored(
      repository,
      entries.filter((path) => !isGit(path) && !isLeftOut(path)),
    );
    // One that ignores itself, as a Python environment does, is for `setup` to make.
    const filled = new Set(
      [...kept, ...entries.filter((path) => path.endsWith('/.gitignore'))].map(parentOf),
    );
    found.emptyFolders = found.emptyFolders.concat(folders.filter((path) => path && !filled.has(path)));
    found.files = found.files.concat(kept.filter((path) => !path.endsWith('/')));
    checkCount(found.files.length + found.emptyFolders.length);
    folders = kept.filter((path) => path.endsWith('/'));
  }
  return found;
}

async function entriesOf(root: string, folder: RawPath): Promise<RawPath[]> {
  const entries = await readdir(pathIn(root, folder), { withFileTypes: true, encoding: 'latin1' });
  return entries.flatMap((entry) => {
    if (entry.isDirectory()) return `${folder}${entry.name}/`;
    return entry.isFile() || entry.isSymbolicLink() ? folder + entry.name : [];
  });
}

async function unignored(repository: Repository, paths: RawPath[]): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  // A name that begins with a colon would be read as a pattern, and `a/*` would match a folder `a/` itself.
  const asked = (path: RawPath) => `./${path.replace(/\/$/, '')}`;
  const input = asInput(paths.map(asked));
  const ignored = new Set(
    await repository.list(['check-ignore', '--no-index', '-z', '--stdin'], { input, mayExit: 1 }),
  );
  return paths.filter((path) => !ignored.has(asked(path)));
}

/** Those of the paths that are files or links. Throws if they take more than `mostBytes`. */
export async function measured(root: string, paths: RawPath[], mostBytes: number, what: string) {
  const files: { path: RawPath; bytes: number; isLink: boolean }[] = [];
  let total = 0;
  for (let at = 0; at < paths.length; at += 1000) {
    const some = paths.slice(at, at + 1000);
    const stats = await Promise.all(some.map((path) => lstat(pathIn(root, path)).catch(() => undefined)));
    for (const [index, stat] of stats.entries()) {
      if (!stat?.isFile() && !stat?.isSymbolicLink()) continue;
      files.push({ path: some[index]!, bytes: stat.size, isLink: stat.isSymbolicLink() });
      total += stat.size;
    }
    if (total > mostBytes) throw new NotKept(`${what} may take at most ${megabytes(mostBytes)}`);
  }
  return files;
}
