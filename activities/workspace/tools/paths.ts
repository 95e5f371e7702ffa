// The file tools run in the worker, so they follow a path as the sandbox would, one link at a time.
import { constants, type Stats } from 'node:fs';
import { lstat, mkdir, open, readlink, realpath, type FileHandle } from 'node:fs/promises';
import { dirname, join, posix, sep } from 'node:path';
import { ToolFailure } from '../../../src/agent/define';
import { MB, WORKSPACE } from '../sandbox/settings';
import { invalid, type Folder } from './tool';

const MOST_LINKS = 40;
export const LARGEST_FILE = 64 * MB;

export interface Place {
  /** As the model is told it: relative to the root, or absolute in a read-only folder. */
  name: string;
  /** On this machine, with no link in it. */
  path: string;
  isReadOnly: boolean;
  /** Absent if nothing is there. */
  stats?: Stats;
}

const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`);
const slashed = (path: string) => path.replaceAll(sep, '/');

const REASONS: Record<string, string> = {
  EACCES: 'its permissions forbid that',
  EPERM: 'its permissions forbid that',
  ENOTDIR: 'a part of its path is a file',
  EEXIST: 'a part of its path is a file',
  ENAMETOOLONG: 'its name is too long',
  ENOSPC: 'the disk is full',
};

/** Node's own message would give the path on the worker. */
function explained(name: string, error: unknown): unknown {
  const { code } = error as NodeJS.ErrnoException;
  return code ? invalid(`Cannot use ${name}: ${REASONS[code] ?? code}.`) : error;
}

const secret = (name: string) =>
  new ToolFailure(`${name} holds credentials, so it is neither shown nor changed.`, {
    errorClass: 'permission',
    advice: 'Go on without it. A template such as .env.example can be read, or ask the user.',
    nothingHappened: true,
  });

export async function locate(given: string, { root, readOnly = {}, isSecret }: Folder): Promise<Place> {
  if (given.includes('\0')) throw invalid('A path cannot have a NUL character.');
  const real = await realpath(root);
  const mounts = Object.entries({ ...readOnly, [WORKSPACE]: real });
  const outside = () =>
    invalid(
      `${given} is outside the workspace, or a link leads it there.`,
      "Use a path relative to the workspace's root.",
    );
  // A command without a sandbox prints the paths of this machine, and makes links with them.
  const partsOf = (path: string) => {
    const own = [real, root, ...Object.values(readOnly)]
      .map(slashed)
      .find((it) => isWithin(slashed(path), it));
    const inside = Object.keys(readOnly).find((it) => slashed(readOnly[it]!) === own) ?? WORKSPACE;
    const isOwn = own !== undefined && !mounts.some(([mount]) => isWithin(path, mount));
    return (isOwn ? inside + slashed(path).slice(own.length) : slashed(path))
      .replace(/^~?\//, '\0/')
      .split('/');
  };
  const placeAt = async (at: string): Promise<Place | undefined> => {
    const [mount, folder] = mounts.find(([mount]) => isWithin(at, mount)) ?? [];
    if (!mount) return undefined;
    const path = join(await realpath(folder!), at.slice(mount.length));
    const stats = await lstat(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw explained(given, error);
      return undefined;
    });
    const isReadOnly = mount !== WORKSPACE;
    return { name: isReadOnly ? at : at.slice(mount.length + 1) || '.', path, isReadOnly, stats };
  };

  let at = WORKSPACE;
  let links = 0;
  const left = partsOf(given);
  for (let part; (part = left.shift()) !== undefined;) {
    const next = part === '\0' ? '/' : posix.join(at, part || '.');
    const place = await placeAt(next);
    if (place && isSecret?.(place.path)) throw secret(given);
    if (!place?.stats?.isSymbolicLink()) at = next;
    else if (++links > MOST_LINKS) throw invalid(`${given} is a link that leads in a circle.`);
    else left.unshift(...partsOf(await readlink(place.path)));
  }
  const place = await placeAt(at);
  if (!place) throw outside();
  return place;
}

export function mustExist({ name, stats }: Place): Stats {
  if (stats) return stats;
  throw invalid(`${name} does not exist.`, 'Find the right path with glob.');
}

/** A pipe or a device could block for ever. */
export function mustBeFile(place: Place): Stats {
  const stats = mustExist(place);
  if (stats.isDirectory()) throw invalid(`${place.name} is a folder.`, 'List its files with glob.');
  if (!stats.isFile()) throw invalid(`${place.name} is not a regular file.`);
  return stats;
}

async function withFile<T>(place: Place, flags: number, use: (file: FileHandle) => Promise<T>): Promise<T> {
  let file;
  try {
    if (flags & constants.O_CREAT) await mkdir(dirname(place.path), { recursive: true });
    file = await open(place.path, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    return await use(file);
  } catch (error) {
    throw explained(place.name, error);
  } finally {
    await file?.close();
  }
}

export async function readBytes(place: Place): Promise<Buffer> {
  if (mustBeFile(place).size > LARGEST_FILE)
    throw invalid(
      `${place.name} is larger than ${LARGEST_FILE / MB} MB.`,
      'Use grep, or a command such as sed.',
    );
  return withFile(place, constants.O_RDONLY, (file) => file.readFile());
}

/** In place, so that the file keeps its mode. */
export async function writeBytes(place: Place, bytes: Buffer): Promise<void> {
  if (place.isReadOnly)
    throw invalid(`${place.name} is read-only.`, 'Copy it into the workspace, and change the copy.');
  if (place.stats) mustBeFile(place);
  await withFile(place, constants.O_WRONLY | constants.O_CREAT, async (file) => {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
  });
}
