import { plural } from '../../src/core/text';
import type { CommonFlags } from '../input/flags';
import { colors, print, printJson, tell, typable } from '../output/terminal';
import { openSession } from '../session';

const PROMPT_MS = 8000;

export default async function deleteCommand(givenId: string, flags: CommonFlags): Promise<void> {
  const { client, target } = await openSession(flags);
  const slow = setTimeout(
    () => tell('Waiting for Temporal to erase it. If you interrupt this, repeat it later.', colors.dim),
    PROMPT_MS,
  );
  const deleted = await client.delete(givenId).finally(() => clearTimeout(slow));
  if (flags.json) return printJson(deleted);
  const { id, runs, forks } = deleted;
  if (runs === 0) print(`Nothing is stored for "${id}" in namespace ${target.namespace}.`);
  else print(`Deleted "${id}"${runs > 1 ? `, and ${plural(runs - 1, 'run')} under it` : ''}.`);
  for (const fork of forks)
    print(typable(`Its fork "${fork}" keeps a copy. To erase that too: loopfuse delete ${fork}`));
}
