import { Worker as Thread } from 'node:worker_threads';
import type { Target } from '../src/client/temporal/connection';
import { messageOf } from '../src/core/errors';

const TICK_MS = 250;

export interface BackstopSetup extends Pick<Target, 'address' | 'namespace' | 'apiKey' | 'tls' | 'metadata'> {
  /** The main thread counts up here for as long as it is not blocked. */
  ticks: Int32Array;
}

/** An activity begins, and may block the thread until `blocksUntil`; or, with no token, it ends. */
export interface BackstopNews {
  id: number;
  token?: Uint8Array;
  blocksUntil?: number;
}

/** Has another thread send the heartbeats while a tool blocks this one, so that it is not taken for a dead worker. */
export class HeartbeatBackstop {
  private readonly thread: Thread;
  private readonly timer: NodeJS.Timeout;
  private covered = 0;

  constructor({ address, namespace, apiKey, tls, metadata }: Target) {
    const ticks = new Int32Array(new SharedArrayBuffer(4));
    const workerData: BackstopSetup = { address, namespace, apiKey, tls, metadata, ticks };
    this.thread = new Thread(require.resolve('#backstop-thread'), { workerData, execArgv: [] });
    // Without it, a worker is only as it would be anyway.
    this.thread.on('error', (error) =>
      process.emitWarning(`loopfuse cannot send heartbeats for a blocked worker: ${messageOf(error)}`),
    );
    this.thread.unref();
    this.timer = setInterval(() => Atomics.add(ticks, 0, 1), TICK_MS).unref();
  }

  /** Covers an activity until the returned function is called. Only a tool may block, and only for its timeout. */
  cover(token: Uint8Array, mayBlockMs: number): () => void {
    const id = ++this.covered;
    // A copy, since a Buffer would take its whole pool along.
    this.tell({ id, token: Uint8Array.from(token), blocksUntil: Date.now() + mayBlockMs });
    return () => this.tell({ id });
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.thread.terminate();
  }

  private tell(news: BackstopNews): void {
    this.thread.postMessage(news);
  }
}
