import type { Execution } from '../../core/run/input';
import { readIndex, writeArchive, type Copy } from '../journal/archive';
import { journalsBack, unlessGone } from '../journal/executions';
import type { Store } from '../store';

/** Archives the executions that this one goes on from and, if it is about to roll over, this one too. */
export async function keepJournals(store: Store, last: Execution, rollsOver: boolean): Promise<void> {
  const due: [Execution, Copy][] = [];
  let copy: Copy | undefined = rollsOver ? 'rollover' : undefined;
  for await (const [{ execution }, { previousId }] of journalsBack(store, last)) {
    // They are written oldest first, so those before this one have been too.
    if (copy && (await readIndex(store, execution, copy))) break;
    if (copy) due.unshift([execution, copy]);
    copy = previousId ? 'rollover' : 'closed';
  }
  for (const [execution, copy] of due) await writeArchive(store, execution, copy).catch(unlessGone(store));
}
