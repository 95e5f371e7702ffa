import { within } from '../clock';
import { newest } from './executions';
import { recordedEvents, type RunEvent, type TurnText } from './steps';
import type { Store } from './store';

const LOOK_EVERY_MS = 500;

/** Follows a run to its end, with the text of the call in flight, which its heartbeats carry. */
export async function* liveEvents(store: Store, id: string, signal?: AbortSignal): AsyncGenerator<RunEvent> {
  const leave = new AbortController();
  const recorded = recordedEvents(store, id, {
    follow: true,
    signal: signal ? AbortSignal.any([signal, leave.signal]) : leave.signal,
  });
  const finished = new Set<string>();
  let live: (TurnText & { length: number }) | undefined;
  let next = recorded.next();
  try {
    for (;;) {
      const read = await within<Awaited<typeof next> | undefined>(
        store.clock,
        LOOK_EVERY_MS,
        next,
        () => undefined,
      );
      if (read?.done) return;
      if (read) {
        if ('text' in read.value) finished.add(read.value.text.attempt);
        yield read.value;
        next = recorded.next();
        continue;
      }
      const beat = await (await newest(store, id)).liveText();
      if (!beat || finished.has(beat.attempt)) continue;
      const { text, length } = live?.attempt === beat.attempt ? live : { text: '', length: 0 };
      const added = (beat.offset > length ? '…' : '') + beat.text.slice(Math.max(0, length - beat.offset));
      if (added === '') continue;
      live = {
        turn: beat.turn,
        attempt: beat.attempt,
        text: text + added,
        done: false,
        length: beat.offset + beat.text.length,
      };
      yield { text: { turn: live.turn, attempt: live.attempt, text: live.text, done: false } };
    }
  } finally {
    next.catch(() => undefined);
    leave.abort();
  }
}
