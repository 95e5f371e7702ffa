// Who did something to a run. The name is the caller's word for it: loopfuse has no accounts.
import { isRecord } from '../json';
import { oneLine } from '../text';

const ACTS = ['cancelled', 'resumed', 'forked'] as const;

export interface Act {
  did: (typeof ACTS)[number];
  by: string;
}

/** Anyone may have typed it into the Temporal UI, so what is not a name counts as none. */
export const nameIn = (by: unknown): string | undefined =>
  (typeof by === 'string' && oneLine(by, 200)) || undefined;

export function actIn(given: unknown): Act | undefined {
  if (!isRecord(given)) return undefined;
  const [did, by] = [ACTS.find((act) => act === given.did), nameIn(given.by)];
  return did && by ? { did, by } : undefined;
}
