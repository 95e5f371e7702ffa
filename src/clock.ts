/** Time, for code that tests run on a virtual clock. */
export interface Clock {
  now(): number;
  /** Calls back once, unless the function that it returns is called first. */
  after(ms: number, callback: () => void): () => void;
  /** For work on another thread: a virtual clock stands still until the function that this returns is called. */
  hold?(): () => void;
}

/** A longer delay would overflow, and the timer would fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const realClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(ms, LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

/** True when the time has passed, and false when `signal` aborts first. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<boolean> {
  if (signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const end = () => {
      cancel();
      signal?.removeEventListener('abort', end);
      resolve(!signal?.aborted);
    };
    const cancel = clock.after(ms, end);
    signal?.addEventListener('abort', end);
  });
}

/** What `work` gives, or else what `late` gives once the time has passed. */
export async function within<T>(clock: Clock, ms: number, work: Promise<T>, late: () => T): Promise<T> {
  let cancel!: () => void;
  const timeout = new Promise<void>((resolve) => (cancel = clock.after(ms, resolve)));
  return Promise.race([work, timeout.then(late)]).finally(cancel);
}
