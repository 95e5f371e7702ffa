// The calls that wait for a person, as the Temporal UI shows them.
import { cut, sizeOf, toJson } from '../text';
import type { PendingApproval } from './report';

const MOST_CALLS = 20;
/** The first `calls` share `bytes`, and the rest move up as those are decided. */
const ROOM = {
  /** It is stored again at each decision, and comes with every list of runs. */
  memo: { calls: 5, bytes: 16 * 1024, indent: 0 },
  /** They are stored nowhere. */
  details: { calls: MOST_CALLS, bytes: 256 * 1024, indent: 2 },
};
const LEAST_BYTES = 300;

/** Each with its arguments as JSON. Any that are cut say so, and where the whole is. */
export function shownCalls(
  pending: PendingApproval[],
  where: keyof typeof ROOM,
): (PendingApproval & { input: string })[] {
  const { calls, bytes, indent } = ROOM[where];
  let room = bytes;
  return pending.slice(0, MOST_CALLS).map((call, at) => {
    const json = toJson(call.input, indent);
    const input = cut(json, Math.max(LEAST_BYTES, at < calls ? room : 0));
    room -= sizeOf(input);
    // Arguments are an object, so text is what a subagent has cut for its parent.
    const isWhole = input === json && typeof call.input !== 'string';
    return { ...call, input: isWhole ? input : `${input}\nCUT SHORT. Read it whole with: loopfuse inbox` };
  });
}
