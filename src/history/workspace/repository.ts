// A git directory that only loopfuse writes. It takes no settings from the machine or from the files that it describes.
import { spawn } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { UsageError } from '../../core/errors';
import { formatDuration } from '../../core/text';
import { WORKSPACE_LIMITS } from '../../core/workspace/snapshot';

const CONFIG = `[core]
repositoryformatversion = 0
filemode = true
symlinks = true
protectNTFS = false
looseCompression = 1
fsync = none
hooksPath = ${devNull}
[checkout]
workers = 0
[gc]
auto = 0
[maintenance]
auto = false
`;

/** These outrank every .gitattributes, so files go in and come out byte for byte. */
const ATTRIBUTES = '* -text -crlf !eol -ident !filter !working-tree-encoding !diff\n';

export interface GitOptions {
  input?: Uint8Array;
  /** Another exit code that is no failure. */
  mayExit?: number;
  signal?: AbortSignal;
}

/** A path as git has it: one character for each byte, since a name need not be UTF-8. */
export type RawPath = string;

export const readable = (path: RawPath): string => Buffer.from(path, 'latin1').toString();

export const pathIn = (root: string, path: RawPath): Buffer =>
  Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);

export const fieldsOf = (output: Buffer): RawPath[] => output.toString('latin1').split('\0').slice(0, -1);

export const asInput = (fields: string[], end = '\0'): Buffer =>
  Buffer.from(fields.map((field) => field + end).join(''), 'latin1');

export class GitFailed extends Error {}

/** As when a remote hangs, or a .gitignore is a pipe. */
export class GitTimedOut extends GitFailed {}

export function runGit(
  args: string[],
  { input, mayExit, signal, ...place }: GitOptions & { cwd: string; env: NodeJS.ProcessEnv },
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const child = spawn('git', args, {
      ...place,
      signal,
      timeout: WORKSPACE_LIMITS.gitMs,
      killSignal: 'SIGKILL',
    });
    const [out, err]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on('data', (data: Buffer) => out.push(data));
    child.stderr.on('data', (data: Buffer) => err.push(data));
    // The exit code says why it stopped reading.
    child.stdin.on('error', () => undefined).end(input);
    child.on('error', (error: NodeJS.ErrnoException) =>
      reject(
        error.code === 'ENOENT' ? new UsageError('A workspace needs the program git. Install it.') : error,
      ),
    );
    child.on('exit', () => {
      if (child.killed) reject(new GitTimedOut(`git took over ${formatDuration(WORKSPACE_LIMITS.gitMs)}`));
    });
    child.on('close', (code) =>
      code === 0 || code === mayExit
        ? resolve(Buffer.concat(out))
        : reject(new GitFailed(Buffer.concat(err).toString().trim().slice(-1000) || `git ${args[0]} failed`)),
    );
  });
}

export class Repository {
  /** Ends any git that is running. */
  signal?: AbortSignal;

  private constructor(
    readonly dir: string,
    readonly root: string,
  ) {}

  /** `root` holds the files, and `dir` must be outside it. */
  static async create(dir: string, root = dir): Promise<Repository> {
    for (const folder of ['objects/pack', 'refs', 'info'])
      await mkdir(join(dir, folder), { recursive: true });
    await writeFile(join(dir, 'HEAD'), 'ref: refs/heads/none\n');
    await writeFile(join(dir, 'config'), CONFIG);
    await writeFile(join(dir, 'info/attributes'), ATTRIBUTES);
    return new Repository(dir, root);
  }

  get packs(): string {
    return join(this.dir, 'objects/pack');
  }

  git(args: string[], options?: GitOptions): Promise<Buffer> {
    const env = {
      PATH: process.env.PATH,
      GIT_DIR: this.dir,
      GIT_WORK_TREE: this.root,
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_ATTR_NOSYSTEM: '1',
      GIT_FLUSH: '0',
    };
    // A folder that is gone would be reported as a git that is missing.
    return runGit(['-C', this.root, ...args], { cwd: '/', env, signal: this.signal, ...options });
  }

  async list(args: string[], options?: GitOptions): Promise<RawPath[]> {
    return fieldsOf(await this.git(args, options));
  }

  /** The pack's deltas may stand on objects that are already here. */
  async addPack(pack: Uint8Array): Promise<void> {
    await this.git(['index-pack', '--stdin', '--fix-thin'], { input: pack });
  }

  async add(paths: RawPath[]): Promise<void> {
    if (paths.length > 0)
      await this.git(['update-index', '--add', '--replace', '-z', '--stdin'], { input: asInput(paths) });
  }

  async remove(paths: RawPath[]): Promise<void> {
    if (paths.length > 0)
      await this.git(['update-index', '--force-remove', '-z', '--stdin'], { input: asInput(paths) });
  }

  async writeTree(): Promise<string> {
    return (await this.git(['write-tree'])).toString().trim();
  }

  async checkOut(tree: string): Promise<void> {
    await this.git(['read-tree', '--reset', '-u', tree]);
  }

  /** With `-t` among `flags`, folders are listed too. */
  async changes(from: string, to: string, ...flags: string[]): Promise<TreeChange[]> {
    const fields = await this.list(['diff-tree', '-r', '-z', '--no-renames', ...flags, from, to]);
    return Array.from({ length: fields.length / 2 }, (_, at) => {
      const [, mode, , object, status] = fields[2 * at]!.split(' ') as [
        string,
        string,
        string,
        string,
        string,
      ];
      return { path: fields[2 * at + 1]!, mode, object, status };
    });
  }
}

export interface TreeChange {
  path: RawPath;
  mode: string;
  object: string;
  /** A for added, D for deleted, and another letter for changed. */
  status: string;
}
