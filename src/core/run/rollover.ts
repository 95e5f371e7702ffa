import type { RunState } from './state';

export interface HistorySize {
  events: number;
  bytes: number;
}

const ROLLOVER_BYTES = 8 * 1024 * 1024;
/** A conversation puts a rollover off until the copy of its context adds no more than this part to what it stores. */
const COPY_SHARE = 1 / 8;
const LONGEST_PUT_OFF = { times: 5, events: 30_000 };

/**
 * Whether a history has grown enough since `first` to start a new one. Temporal's own suggestion would not do: it
 * counts the copied context, so a large one would roll over at every turn.
 */
export function rolloverDue(
  { rules, size, message }: RunState,
  first: HistorySize,
  now: HistorySize,
): boolean {
  const [events, bytes] = [now.events - first.events, now.bytes - first.bytes];
  const { rolloverEvents } = rules.context;
  if (bytes >= Math.max(ROLLOVER_BYTES, first.bytes)) return true;
  const putOff = message !== undefined && size.bytes > bytes * COPY_SHARE;
  const most = putOff
    ? Math.min(rolloverEvents * LONGEST_PUT_OFF.times, LONGEST_PUT_OFF.events)
    : rolloverEvents;
  return events >= most;
}
