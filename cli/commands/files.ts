import { plural } from '../../src/core/text';
import { exportFiles, type ChangedFile } from '../../src/history/workspace/changes';
import type { CommonFlags } from '../input/flags';
import { writeOut } from '../output/stdout';
import { print, printJson, printPart, tell, toJson } from '../output/terminal';
import { openSession } from '../session';

export default async function files(
  id: string,
  flags: CommonFlags & { turn?: number; diff?: boolean; out?: string },
): Promise<void> {
  const { client, store } = await openSession(flags);
  if (flags.out !== undefined) await exportFiles(store, id, flags.out, flags.turn);
  const changed = await client.files(id, { turn: flags.turn });
  if (flags.json)
    return printJson(changed.map(({ content, patch, ...facts }) => ({ ...facts, bytes: content?.length })));
  if (flags.diff) {
    const patch = Buffer.concat(changed.map((file) => file.patch));
    // A file or a pipe gets every byte, and a terminal only text.
    if (process.stdout.isTTY) printPart(patch.toString());
    else writeOut(patch);
  } else for (const file of changed) print(lineOf(file));
  if (flags.out !== undefined)
    tell(`Wrote the workspace to ${flags.out}, with ${plural(changed.length, 'change')}.`);
  else if (changed.length === 0) tell('No file has changed.');
}

function lineOf({ status, path, ...file }: ChangedFile): string {
  const kinds = (['binary', 'executable', 'link'] as const).filter((kind) => file[kind]);
  const name = /\p{Cc}/u.test(path) ? toJson(path) : path;
  return `${status.padEnd(8)}${name}${kinds.length > 0 ? ` (${kinds.join(', ')})` : ''}`;
}
