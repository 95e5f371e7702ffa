import { formatDuration } from '../text';
import type { Limits } from './input';
import { outOfRoom, ownRoom, timeLeftMs, turnsLeft } from './limits';
import type { RunState } from './state';

/** Why a resume would only stop again, and the limit to raise. */
export function wouldStopAgain(state: RunState): { why: string; limit: keyof Limits } | undefined {
  const { ledger, rules, message, needed = { nano: 0, tokens: 1 } } = state;
  const [turns, workingMs] = [
    state.turns - (message?.turns ?? 0),
    state.workingMs - (message?.workingMs ?? 0),
  ];
  const { limits, wrapUp } = rules;
  const raises = (limit: 'nano' | 'tokens') =>
    state.conversation?.waiting.some((sent) => (sent.limits?.[limit] ?? 0) > (limits[limit] ?? Infinity));
  if (raises('nano') || raises('tokens')) return undefined;
  const room = ownRoom(state);
  if (room.nano < needed.nano)
    return { why: outOfRoom(ledger, limits, { limit: 'budget', needed }).message, limit: 'usd' };
  if (room.tokens < needed.tokens)
    return { why: outOfRoom(ledger, limits, { limit: 'tokens', needed }).message, limit: 'tokens' };
  // The next message has turns and time of its own.
  if (state.conversation?.between) return undefined;
  if (turnsLeft(state, wrapUp) <= 0)
    return { why: `${turns} of ${limits.turns} turns are used.`, limit: 'turns' };
  if (timeLeftMs(state, wrapUp) > 0) return undefined;
  return { why: `${formatDuration(workingMs)} of ${formatDuration(limits.timeMs)} are used.`, limit: 'time' };
}
