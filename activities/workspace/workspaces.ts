// Gives a run its first files, and brings a folder on this worker to any snapshot of them.
import { link, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { secretsOfVariable } from '../../src/agent/find-secrets';
import { isDistinct } from '../../src/agent/secrets';
import type { WorkspaceSettings } from '../../src/agent/workspace';
import { UsageError } from '../../src/core/errors';
import { hash } from '../../src/core/ids';
import type { Restored } from '../../src/core/run/protocol';
import { someOf } from '../../src/core/text';
import { EMPTY_TREE, WORKSPACE_LIMITS, type Base, type Snapshot } from '../../src/core/workspace/snapshot';
import { claimBase, findBase, readBase, writeBase } from '../../src/history/workspace/bases';
import { writeLayer } from '../../src/history/workspace/layers';
import { asInput, GitFailed, GitTimedOut, Repository } from '../../src/history/workspace/repository';
import { storePatiently } from '../files';
import { currentRun, runKey, type Host } from '../host';
import { Disk, reclaim, type Shelf } from './disk';
import { Folder } from './folder';
import { notesIn, type RepositoryNotes } from './instructions';
import { runSandboxed, type CommandResult } from './sandbox';
import { importFolder, importUrl, sourceOf, type Imported } from './source';
import { commandText } from './tools';
import { NotKept } from './walk';

/** A run's files, with the settings that this worker has for them. */
export interface Workspace {
  files: Snapshot;
  settings: WorkspaceSettings;
}

/** A folder that holds a snapshot, for one user at a time. */
export interface Visit {
  folder: Folder;
  /** Set if ignored files may be missing. */
  restored?: Restored;
  /** Stores what has changed. The snapshot counts only if the run takes it. */
  commit: (what: { isCommand?: boolean; written?: string }) => Promise<Snapshot>;
  /** For a folder that may hold what no snapshot has. */
  discard: () => void;
}

export const sandboxOf = ({ network, env, sandbox, readOnly }: WorkspaceSettings, root: string) => ({
  root,
  readOnly,
  network,
  env,
  sandbox,
});

const folderKey = ({ site }: Host, { run, id }: Snapshot) => JSON.stringify([site, run, id]);

export class Workspaces {
  private readonly folders = new Disk<Folder>();
  private readonly sources = new Disk<Repository>();
  private readonly bases = new Disk<string>();
  private readonly notesByTree = new LRUCache<string, RepositoryNotes>({ max: 100 });

  /** Copies `from` and runs `setup`. Throws a `UsageError` if either fails. */
  async begin(host: Host, settings: WorkspaceSettings, subject: string) {
    const { from, setup } = settings;
    const refuse = (what: string) => (error: unknown) => {
      if (!(error instanceof NotKept || error instanceof GitFailed)) throw error;
      throw new UsageError(`${subject}: ${what}: ${error.message.replace(/\.$/, '')}.`);
    };
    const copied = from ? await this.copy(host, from).catch(refuse(`cannot copy ${from}`)) : undefined;
    const { base, tree = EMPTY_TREE, emptyFolders = [], leftOut = [] } = copied ?? {};
    const first: Snapshot = { run: currentRun(host), id: hash(runKey(host), 8), base, tree, commands: 0 };
    const files = await this.visit(host, { files: first, settings }, 'never', async (visit) => {
      await visit.folder.makeFolders(emptyFolders);
      const failure = await runSetup(host, settings, visit.folder);
      if (failure !== undefined) throw new UsageError(`${subject}: the setup "${setup}" failed:\n${failure}`);
      visit.folder.commands = 0;
      return visit.commit({}).catch(refuse('cannot keep what the setup made, which .gitignore should list'));
    });
    const what = 'credentials that git does not track, or submodules of a URL';
    return {
      files,
      warnings: leftOut.length > 0 ? [`the workspace leaves out ${what}: ${someOf(leftOut, 10)}`] : [],
    };
  }

  /** What the AGENTS.md files of a base say. */
  notes(host: Host, base: Base): Promise<RepositoryNotes> {
    return this.sources.use(base.tree, async (shelf) => {
      const known = this.notesByTree.get(base.tree);
      if (known) return known;
      const repository = await Repository.create(await shelf.renew());
      await this.linkBase(host, base, repository.packs);
      const notes = await notesIn(repository, base.tree);
      this.notesByTree.set(base.tree, notes);
      return notes;
    });
  }

  /** Runs a command on these files, and drops its changes. Ignored files that it makes, such as caches, may stay. */
  tryCommand(host: Host, workspace: Workspace, command: string, timeoutMs?: number): Promise<CommandResult> {
    return this.visit(host, workspace, 'if-behind', async ({ folder, discard }) => {
      const place = sandboxOf(workspace.settings, folder.root);
      const result = await runSandboxed({ ...place, command, timeoutMs, signal: host.cancelled });
      await folder.revert().catch(discard);
      return result;
    });
  }

  /**
   * `setsUp` says when `setup` runs: in a folder that has never had it, or also in one that has missed a command. If
   * `work` throws, the folder is discarded.
   */
  visit<T>(
    host: Host,
    workspace: Workspace,
    setsUp: 'never' | 'if-new' | 'if-behind',
    work: (visit: Visit) => Promise<T>,
  ): Promise<T> {
    const { files, settings } = workspace;
    return this.folders.use(folderKey(host, files), async (shelf) => {
      host.cancelled.throwIfAborted();
      const discard = () => void (shelf.kept = undefined);
      try {
        const folder = await this.restore(host, files, shelf);
        let restored: Restored | undefined;
        const isDue =
          setsUp === 'if-new' ? folder.commands === undefined : folder.commands !== files.commands;
        if (isDue && setsUp !== 'never') {
          const hasFailed = (await runSetup(host, settings, folder)) !== undefined;
          // What the first `setup` changed is in the snapshot already.
          if (settings.setup) await folder.revert();
          folder.commands = files.commands;
          if (hasFailed || files.ignored) restored = { setup: settings.setup, hasFailed };
        }
        return await work({
          folder,
          restored,
          discard,
          commit: (what) => commit(host, workspace, folder, what),
        });
      } catch (error) {
        discard();
        throw error;
      }
    });
  }

  /** The run has ended. One that is resumed gets its files from Temporal. */
  release(host: Host, files: Snapshot | undefined): void {
    if (files?.run === currentRun(host)) this.folders.drop(folderKey(host, files));
  }

  async close(): Promise<void> {
    await Promise.all([this.folders, this.sources, this.bases].map((disk) => disk.close()));
  }

  private async restore(host: Host, files: Snapshot, shelf: Shelf<Folder>): Promise<Folder> {
    const bring = async (folder: Folder) => {
      folder.repository.signal = host.cancelled;
      await folder.moveTo(host.store, files);
      return (shelf.kept = folder);
    };
    const { kept } = shelf;
    const isUsable = kept && (kept.commands ?? 0) <= files.commands && (await bring(kept).catch(() => false));
    if (isUsable) return kept;
    const folder = await Folder.create(await shelf.renew());
    if (files.base) await this.linkBase(host, files.base, folder.repository.packs);
    return bring(folder);
  }

  /** Runs that began alike share one download. */
  private linkBase({ site, store }: Host, base: Base, into: string): Promise<void> {
    return this.bases.use(`${site} ${base.copy}`, async (shelf) => {
      const linkFrom = async (dir: string) => {
        for (const name of ['pack-base.pack', 'pack-base.idx']) {
          await rm(join(into, name), { force: true });
          await link(join(dir, name), join(into, name));
        }
        return (shelf.kept = dir);
      };
      if (shelf.kept && (await linkFrom(shelf.kept).catch(() => false))) return;
      const dir = await shelf.renew();
      await readBase(store, base, dir);
      await linkFrom(dir);
    });
  }

  private async copy(host: Host, from: string): Promise<Imported & { base?: Base }> {
    const source = await sourceOf(from);
    return this.sources.use(JSON.stringify(source), async (shelf) => {
      const read = async (repository: Repository) => {
        repository.signal = host.cancelled;
        const imported = await (
          'url' in source ? importUrl(repository, source.url, source.ref) : importFolder(repository)
        ).catch((error: NodeJS.ErrnoException) => {
          throw error.code === 'EACCES' ? new NotKept(error.message) : error;
        });
        const base = await share(host, repository, imported.tree);
        shelf.kept = repository;
        return { ...imported, base };
      };
      const again = shelf.kept && (await read(shelf.kept).catch(() => undefined));
      return (
        again ??
        read(await Repository.create(await shelf.renew(), 'folder' in source ? source.folder : undefined))
      );
    });
  }
}

async function share(host: Host, repository: Repository, tree: string): Promise<Base | undefined> {
  if (tree === EMPTY_TREE) return undefined;
  await claimBase(host.store, currentRun(host), tree);
  const found = await findBase(host.store, tree);
  if (found) return found;
  const prefix = join(repository.dir, 'base');
  const flags = ['--revs', '--quiet', '--window=0', '--compression=1'];
  const name = await repository.git(['pack-objects', ...flags, prefix], { input: asInput([tree], '\n') });
  const path = `${prefix}-${name.toString().trim()}`;
  return writeBase(host.store, tree, path).finally(() => rm(`${path}.pack`, { force: true }));
}

/** Gives its output if it fails. */
async function runSetup(
  host: Host,
  settings: WorkspaceSettings,
  folder: Folder,
): Promise<string | undefined> {
  if (!settings.setup) return undefined;
  const timeoutMs = WORKSPACE_LIMITS.setupMs;
  const place = sandboxOf(settings, folder.root);
  const result = await runSandboxed({ ...place, command: settings.setup, timeoutMs, signal: host.cancelled });
  return result.exitCode === 0 && !result.exceeded ? undefined : commandText(result, timeoutMs);
}

async function commit(
  host: Host,
  { files, settings }: Workspace,
  folder: Folder,
  { isCommand, written }: Parameters<Visit['commit']>[0],
): Promise<Snapshot> {
  const secrets = Object.entries(settings.env).flatMap(secretsOfVariable).filter(isDistinct);
  const attempt = (isRetry?: boolean) =>
    folder.commit({ isRetry, secrets, written, findsIgnored: isCommand && !files.ignored });
  const { layer, tree, hasIgnored } = await attempt().catch(async (error: unknown) => {
    if (error instanceof GitTimedOut) throw new NotKept(error.message);
    if (error instanceof NotKept) throw error;
    await reclaim(folder.root);
    return attempt(true);
  });
  if (layer && !(await storePatiently(host, () => writeLayer(host.store, files.run, layer))))
    throw new Error('Temporal could not store them');
  const next = { ...files, tree, layer: layer?.name ?? files.layer };
  if (!isCommand) return next;
  folder.commands = files.commands + 1;
  return { ...next, commands: folder.commands, ignored: files.ignored ?? (hasIgnored || undefined) };
}
