import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { call, scratch } from './basics';

export const bash = (command) => call('bash', { command });
export const write = (file_path, content) => call('write', { file_path, content });

/** Plays by the length of the transcript, so that a retry, a fork or a resume gets the same reply. */
export const byTurn =
  (...replies) =>
  ({ request }) =>
    replies[request.messages.filter(({ role }) => role === 'assistant').length] ?? 'Done.';

export function folderOf(files) {
  const folder = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const git = (cwd, args, input?) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args.split(' ')], {
    cwd,
    input,
    stdio: 'pipe',
    env: { PATH: process.env.PATH },
  }).toString();

/** Every file's bytes and kind, by its name. Both are read as Latin-1, which loses nothing. */
export function contentsOf(root, folder = '') {
  const at = (name) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, 'latin1')]);
  const entries = readdirSync(at(folder), 'latin1').flatMap((name) => {
    const [path, stat] = [folder + name, lstatSync(at(folder + name))];
    if (stat.isDirectory()) return Object.entries(contentsOf(root, `${path}/`));
    if (stat.isSymbolicLink()) return [[path, `-> ${readlinkSync(at(path))}`]];
    return [[path, (stat.mode & 0o100 ? '(executable) ' : '') + readFileSync(at(path), 'latin1')]];
  });
  return Object.fromEntries(entries);
}

export const textsOf = (files) =>
  Object.fromEntries(files.map(({ path, content }) => [path, content?.toString() ?? null]));
