// Reads a workspace's `from` into a git tree, and changes nothing there.
import { stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isCredentialFile, mayHoldSecrets, secretsOfFile } from '../../src/agent/credential-files';
import { megabytes } from '../../src/core/files/attachments';
import { WORKSPACE_LIMITS } from '../../src/core/workspace/snapshot';
import {
  fieldsOf,
  readable,
  runGit,
  type RawPath,
  type Repository,
} from '../../src/history/workspace/repository';
import { checkCount, measured, NotKept, parentOf, walk } from './walk';

export type Source = { folder: string } | { url: string; ref: string };

export interface Imported {
  tree: string;
  emptyFolders: RawPath[];
  /** Files of credentials, or submodules. */
  leftOut: string[];
}

const isFolder = (path: string) =>
  stat(path).then(
    (found) => found.isDirectory(),
    () => false,
  );

export async function sourceOf(from: string): Promise<Source> {
  const local = (path: string) => resolve(path.replace(/^~(?=\/|$)/, homedir()));
  const isBare = async (path: string) => /[^/]\.git$/.test(path) && (await isFolder(`${path}/objects`));
  if ((await isFolder(local(from))) && !(await isBare(local(from)))) return { folder: local(from) };
  const [, url = from, ref] = /^([^#]*)#(.*)$/s.exec(from) ?? [];
  if (await isFolder(local(url))) return { url: local(url), ref: ref || 'HEAD' };
  if (/^([a-z+]+:\/\/|[\w.@-]+:(?!:))/i.test(url)) return { url, ref: ref || 'HEAD' };
  throw new NotKept(`there is no folder ${local(url)}`);
}

/** The worker's own git settings hold its credentials and its list of what to ignore. */
function usersEnvironment(): NodeJS.ProcessEnv {
  const namesRepository = /^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR)$/;
  const own = Object.entries(process.env).filter(([name]) => !namesRepository.test(name));
  return { ...Object.fromEntries(own), GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
}

export async function importUrl(repository: Repository, url: string, ref: string): Promise<Imported> {
  const { dir, signal } = repository;
  await runGit(['fetch', '--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules', '--', url, ref], {
    cwd: dir,
    env: { ...usersEnvironment(), GIT_DIR: dir },
    signal,
  });
  const entries = (await repository.list(['ls-tree', '-r', '-l', '-z', 'FETCH_HEAD'])).map((line) => {
    const [, type, size, path] = /^\d+ (\w+) \w+ +(\S+)\t(.*)$/s.exec(line)!;
    return { isSubmodule: type === 'commit', bytes: Number(size) || 0, path: path! };
  });
  checkCount(entries.length);
  if (entries.reduce((sum, { bytes }) => sum + bytes, 0) > WORKSPACE_LIMITS.fromBytes)
    throw new NotKept(`its files may take at most ${megabytes(WORKSPACE_LIMITS.fromBytes)}`);
  const submodules = entries.flatMap(({ isSubmodule, path }) => (isSubmodule ? path : []));
  await repository.git(['read-tree', 'FETCH_HEAD']);
  await repository.remove(submodules);
  const emptyFolders = submodules.map((path) => `${path}/`);
  return { tree: await repository.writeTree(), emptyFolders, leftOut: submodules.map(readable) };
}

/** The index is kept from one run to the next, so only files that have changed are read again. */
export async function importFolder(repository: Repository): Promise<Imported> {
  const { tracked, ignored } = await asItsRepositorySees(repository);
  const leftOut: string[] = [];
  const found = await walk(repository, [''], (path) => {
    if (ignored.has(path)) return true;
    const isSecret =
      !path.endsWith('/') && !tracked.has(path) && holdsSecrets(repository.root, readable(path));
    if (isSecret) leftOut.push(readable(path));
    return isSecret;
  });
  const walked = new Set(found.files);
  const behindLink = (path: RawPath): boolean =>
    path !== '' && (walked.has(path.slice(0, -1)) || behindLink(parentOf(path)));
  const forced = [...tracked].filter((path) => !walked.has(path) && !behindLink(parentOf(path)));
  checkCount(walked.size + forced.length);
  const files = await measured(
    repository.root,
    [...walked, ...forced],
    WORKSPACE_LIMITS.fromBytes,
    'its files',
  );
  const paths = new Set(files.map(({ path }) => path));
  await repository.remove((await repository.list(['ls-files', '-z'])).filter((path) => !paths.has(path)));
  await repository.add([...paths].sort());
  return { tree: await repository.writeTree(), emptyFolders: found.emptyFolders, leftOut };
}

function holdsSecrets(root: string, path: string): boolean {
  const file = join(root, path);
  return mayHoldSecrets(path) && (isCredentialFile(file) || secretsOfFile(file).length > 0);
}

/** A repository may track a file that its rules ignore, and may have rules from outside the folder. */
async function asItsRepositorySees({ root, signal }: Repository) {
  const ask = (...args: string[]) =>
    runGit(['-c', 'core.fsmonitor=false', '-c', 'safe.directory=*', 'ls-files', '-z', ...args], {
      cwd: root,
      env: usersEnvironment(),
      signal,
    }).then(fieldsOf, () => []);
  const tracked = await ask('--cached', '--recurse-submodules');
  // A folder with nothing tracked only happens to lie in that repository, which may ignore the whole of it.
  const ignored =
    tracked.length > 0 ? await ask('--others', '--ignored', '--exclude-standard', '--directory') : [];
  return { tracked: new Set(tracked), ignored: new Set(ignored) };
}
