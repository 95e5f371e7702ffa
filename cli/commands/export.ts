import { recordCase } from '../../src/cases/record';
import type { CommonFlags } from '../input/flags';
import { colors, print, tell, toJson } from '../output/terminal';
import { openSession } from '../session';

export default async function exportRun(
  id: string,
  flags: CommonFlags & { case?: boolean; turn?: number },
): Promise<void> {
  const { client, store } = await openSession(flags);
  if (!flags.case) return print(toJson(await client.export(id, { turn: flags.turn }), 2));
  const { recorded, gaps } = await recordCase(store, id);
  print(toJson(recorded, 2));
  for (const gap of gaps) tell(gap, colors.yellow);
}
