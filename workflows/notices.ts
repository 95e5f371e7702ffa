import { causesOf } from '../src/core/errors';
import type { Fact } from '../src/core/run/facts';
import type { Notice } from '../src/core/run/protocol';
import type { Runtime } from './runtime/runtime';

/** Calls of `onWaiting` and `onEnd`. They run beside the run, which neither waits for one nor fails with it. */
export class Notices {
  private readonly open = new Set<Promise<void>>();

  constructor(
    private readonly runtime: Runtime,
    private readonly onFailure: (fact: Fact) => void,
  ) {}

  give(notice: Notice): void {
    const given = this.runtime
      .runFree('runHook', notice, notice.hook, { evenIfCancelled: true })
      .catch((error) => ({ problem: `failed: ${String(causesOf(error).at(-1)?.message)}` }))
      .then(({ problem }) => {
        this.open.delete(given);
        if (problem) this.onFailure({ code: 'hook-failed', hook: notice.hook, text: problem });
      });
    this.open.add(given);
  }

  get areOpen(): boolean {
    return this.open.size > 0;
  }

  /** An activity ends with its execution, so one that is about to close waits for these. */
  async delivered(): Promise<void> {
    await Promise.all(this.open);
  }
}
