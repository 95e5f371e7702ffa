import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { messageOf, UsageError } from '../core/errors';
import { oneLine } from '../core/text';
import { archiveFor, download, VERSION, type Archive } from './download';
import { withLock } from './lock';

const run = promisify(execFile);
const find = (name: string, path?: string) => which(name, { nothrow: true, path });

/** Finds the `temporal` program, and installs it under the user's cache the first time that there is none. */
export async function temporalBinary(
  env = process.env,
  archive = archiveFor(process.platform, process.arch),
): Promise<string> {
  const named = env.LOOPFUSE_TEMPORAL_BIN;
  const present = await find(named || 'temporal', env.PATH);
  if (present) return present;
  if (named)
    throw new UsageError(
      `LOOPFUSE_TEMPORAL_BIN names ${named}, which is not a program: correct or unset it.`,
    );

  const cache = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'loopfuse');
  const folder = join(cache, `temporal-${VERSION}`);
  const inFolder = (root: string) =>
    find('temporal', [root, join(root, 'bin'), join(root, 'Library', 'bin')].join(delimiter));
  await mkdir(cache, { recursive: true });
  return withLock(`${folder}.lock`, async () => {
    const installed = await inFolder(folder);
    if (installed) return installed;
    process.stderr.write(`Installing the Temporal server in ${folder}. This happens once.\n`);
    // Renamed when whole, so that an interrupted install is never taken for a finished one.
    const scratch = await mkdtemp(`${folder}-`);
    try {
      await install(join(scratch, 'new'), env, archive);
      if (!(await inFolder(join(scratch, 'new')))) throw new Error('the package has no temporal program');
      await rm(folder, { recursive: true, force: true });
      await rename(join(scratch, 'new'), folder);
      return (await inFolder(folder))!;
    } catch (error) {
      throw new UsageError(
        `Cannot install the Temporal server (${oneLine(messageOf(error), 300)}): install it with "brew install temporal", ` +
          '"winget install Temporal.TemporalCLI" or "conda install -c conda-forge temporalio-cli", ' +
          'then put it on PATH or set LOOPFUSE_TEMPORAL_BIN.',
      );
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  });
}

async function install(folder: string, env: NodeJS.ProcessEnv, archive?: Archive): Promise<void> {
  const conda = (
    await Promise.all(['micromamba', 'mamba', 'conda'].map((name) => find(name, env.PATH)))
  ).find(Boolean);
  if (conda) {
    await run(conda, [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      folder,
      '--override-channels',
      '-c',
      'conda-forge',
      `temporalio-cli=${VERSION}`,
    ]);
    return;
  }
  if (!archive) throw new Error(`there is no download for ${process.platform} on ${process.arch}`);
  await writeFile(`${folder}.archive`, await download(archive));
  await mkdir(folder);
  await run('tar', ['-xf', `${folder}.archive`, '-C', folder]);
}
