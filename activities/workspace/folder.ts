// One workspace on this worker's disk. Its git directory lies beside the files, where no command can reach it.
import { lstat, mkdir, open, readFile, rm, rmdir } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { megabytes } from '../../src/core/files/attachments';
import { EMPTY_TREE, WORKSPACE_LIMITS, type Snapshot } from '../../src/core/workspace/snapshot';
import type { Store } from '../../src/history/store';
import { joinPacks, packLayer, readLayers, type Layer } from '../../src/history/workspace/layers';
import { asInput, pathIn, readable, Repository, type RawPath } from '../../src/history/workspace/repository';
import { checkCount, measured, NotKept, parentOf, walk } from './walk';

const STRAYS = ['ls-files', '-z', '--others', '--directory'];
const UNTRACKED = [...STRAYS, '--exclude-standard'];

export interface Commit {
  /** Absent if nothing has changed. */
  layer?: Layer;
  tree: string;
  hasIgnored: boolean;
}

export class Folder {
  /** How many of the run's commands its ignored files are up to date with. Undefined until `setup` has run. */
  commands?: number;
  private tree = EMPTY_TREE;
  private emptyFolders: RawPath[] = [];
  /** Every object here is in the base or in one of these layers, and so is never stored again. */
  private readonly layers: string[] = [];
  private layerBytes = 0;
  /** Those that were made here. Git knows the others by their being in a pack. */
  private readonly stored = new Set<string>();

  private constructor(
    readonly repository: Repository,
    private readonly inode: number,
  ) {}

  static async create(dir: string): Promise<Folder> {
    const root = join(dir, 'files');
    await mkdir(root);
    return new Folder(await Repository.create(join(dir, 'git'), root), (await lstat(root)).ino);
  }

  get root(): string {
    return this.repository.root;
  }

  /** Throws if the folder has been tampered with, or holds changes that the run never took. */
  async moveTo(store: Store, files: Snapshot): Promise<void> {
    const last = this.layers.at(-1);
    const [layers] = await Promise.all([readLayers(store, files, last), this.checkUntouched()]);
    if ((layers[0] ? layers[0].before.at(-1) : files.layer) !== last)
      throw new Error('It holds changes that the run never took.');
    if (layers.length > 0) await this.repository.addPack(joinPacks(layers));
    if (files.tree === this.tree && layers.length === 0) return;
    for (const folder of this.emptyFolders) await this.removeEmpty(folder);
    await this.repository.checkOut(files.tree);
    this.tree = files.tree;
    for (const layer of layers) this.take(layer);
    await this.makeFolders(this.emptyFolders);
  }

  /** A cleaner of temporary files may have taken some, and that must not pass for the run's doing. */
  private async checkUntouched(): Promise<void> {
    await Promise.all([
      this.tree === EMPTY_TREE ? lstat(this.root) : this.repository.git(['update-index', '--refresh']),
      this.tree !== EMPTY_TREE && lstat(join(this.repository.dir, 'index')),
      ...this.emptyFolders.map((folder) => lstat(pathIn(this.root, folder))),
    ]);
  }

  /** A name at a time, since an ignored link in the way could lead out of the workspace. */
  async makeFolders(folders: RawPath[]): Promise<void> {
    const withParents = (folder: RawPath): RawPath[] =>
      folder ? [...withParents(parentOf(folder)), folder] : [];
    for (const folder of new Set(folders.flatMap(withParents))) {
      const path = pathIn(this.root, folder.slice(0, -1));
      if ((await lstat(path).catch(() => undefined))?.isDirectory()) continue;
      await rm(path, { force: true });
      await mkdir(path);
    }
  }

  /** With the folders above it that this leaves empty. */
  private async removeEmpty(folder: RawPath): Promise<void> {
    const names = folder.split('/').slice(0, -1);
    for (; names.length > 0; names.pop())
      await rmdir(pathIn(this.root, names.join('/'))).catch(() => undefined);
  }

  private take({ name, data, emptyFolders }: Layer): void {
    this.layers.push(name);
    this.layerBytes += data.length;
    this.emptyFolders = emptyFolders;
  }

  /** Puts back the files as they were last committed. Ignored files stay. */
  async revert(): Promise<void> {
    await this.repository.checkOut(this.tree);
    // A .gitignore that is itself new may hide more.
    for (let found; (found = await this.untracked()).files.length + found.strayFolders.length > 0;) {
      for (const path of found.files) await rm(pathIn(this.root, path));
      for (const folder of found.strayFolders) await this.removeEmpty(folder);
      if (found.files.length === 0) break;
    }
    await this.makeFolders(this.emptyFolders);
  }

  /** One run of git shows that there is nothing of either kind, as after most commands. */
  private async untrackedAndIgnored() {
    if ((await this.repository.list(STRAYS)).length === 0) return [await this.untracked([]), []] as const;
    return Promise.all([this.untracked(), this.repository.list([...UNTRACKED, '--ignored'])]);
  }

  private async untracked(known?: RawPath[]) {
    const listed = known ?? (await this.repository.list(UNTRACKED));
    const found = await walk(
      this.repository,
      listed.filter((path) => path.endsWith('/')),
    );
    const kept = new Set(this.emptyFolders);
    return {
      ...found,
      files: [...listed.filter((path) => !path.endsWith('/')), ...found.files],
      strayFolders: found.emptyFolders.filter((folder) => !kept.has(folder)),
    };
  }

  /**
   * Makes a layer of what has changed, which the caller must store, or else discard the folder. `written` is a file
   * to keep even if it is ignored. Throws `NotKept` past a limit, and for a file that has gained one of `secrets`.
   */
  async commit(options: {
    secrets: string[];
    written?: string;
    findsIgnored?: boolean;
    isRetry?: boolean;
  }): Promise<Commit> {
    const { repository, root } = this;
    if ((await lstat(root)).ino !== this.inode) throw new Error('The folder was removed.');
    const [touched, [first, ignored]] = await Promise.all([
      repository.list(['diff-files', '-z', '--name-status']),
      options.findsIgnored
        ? this.untrackedAndIgnored()
        : Promise.all([this.untracked(), Promise.resolve([])]),
    ]);
    const pathsWith = (isWanted: (status: string) => boolean) =>
      touched.filter((_, at) => at % 2 === 1 && isWanted(touched[at - 1]!));
    const changed = pathsWith((status) => status !== 'D');
    const deleted = pathsWith((status) => status === 'D');
    await repository.remove(deleted);
    // A deletion may have left a folder empty, or made way for one.
    const found = deleted.length > 0 ? await this.untracked() : first;

    const written = options.written === undefined ? [] : [rawPathOf(root, options.written)];
    const paths = [...new Set([...changed, ...found.files, ...written])];
    checkCount(paths.length);
    const files = await measured(root, paths, WORKSPACE_LIMITS.callBytes, 'the files that one call changes');
    for (const { path, isLink } of files) if (!isLink) await this.refuseSecrets(path, options.secrets);
    const kept = new Set(files.map(({ path }) => path));
    // Such as a file that has become a pipe.
    await repository.remove(changed.filter((path) => !kept.has(path)));
    await repository.add([...kept].sort());
    if (found.files.length > 0) checkCount(await this.count());

    const isSame = paths.length + deleted.length === 0 && !options.isRetry;
    const tree = isSame ? this.tree : await repository.writeTree();
    const emptyFolders = found.emptyFolders.sort();
    const hasIgnored = ignored.length + found.repositories.length > 0 || (await exists(join(root, '.git')));
    if (tree === this.tree && emptyFolders.join('\0') === this.emptyFolders.join('\0'))
      return { tree, hasIgnored };

    const layer = packLayer(await this.packNew(tree), { before: this.layers, emptyFolders });
    this.take(layer);
    this.tree = tree;
    if (this.layerBytes > WORKSPACE_LIMITS.layerBytes)
      throw new NotKept(`a run's changes may take at most ${megabytes(WORKSPACE_LIMITS.layerBytes)} in all`);
    return { layer, tree, hasIgnored };
  }

  /** Each is a delta on what had its path before, where that is smaller. */
  private async packNew(tree: string): Promise<Buffer> {
    const changes = await this.repository.changes(this.tree, tree, '-t');
    const fresh = [{ object: tree, path: '', status: 'M' }, ...changes].filter(
      ({ object, status }) => status !== 'D' && !this.stored.has(object),
    );
    const lines = fresh.map(({ object, path }) => `${object} ${path.replaceAll('\n', ' ').slice(-1000)}`);
    const input = asInput([`-${this.tree}`, ...lines], '\n');
    const pack = await this.repository.git(['pack-objects', '--stdout', '--quiet', '--incremental'], {
      input,
    });
    for (const { object } of fresh) this.stored.add(object);
    return pack;
  }

  private async refuseSecrets(path: RawPath, secrets: string[]): Promise<void> {
    if (secrets.length === 0) return;
    const content = await readFile(pathIn(this.root, path));
    const held = secrets.filter((secret) => content.includes(secret));
    if (held.length === 0) return;
    const input = asInput([`${this.tree}:${path}`], '\n');
    const before = await this.repository.git(['cat-file', '--batch'], { input });
    if (held.some((secret) => !before.includes(secret)))
      throw new NotKept(
        `${readable(path)} holds the value of a secret variable. Refer to the variable by its name, or use a file that .gitignore lists`,
      );
  }

  /** From the header of the index. */
  private async count(): Promise<number> {
    const index = await open(join(this.repository.dir, 'index'));
    const { buffer } = await index.read({ buffer: Buffer.alloc(12) }).finally(() => index.close());
    return buffer.readUInt32BE(8);
  }
}

const exists = (path: string) => lstat(path).then(Boolean, () => false);

const rawPathOf = (root: string, path: string): RawPath =>
  Buffer.from(relative(root, resolve(root, path))).toString('latin1');
