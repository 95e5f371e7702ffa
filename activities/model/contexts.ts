import { LRUCache } from 'lru-cache';
import type { Page, PageRequest } from '../../src/core/run/protocol';
import { sizeOf } from '../../src/core/text';
import type { Context, ContextRef } from '../../src/core/transcript/context';
import { isSamePrompt, sizeUnderPrompt, underPrompt } from '../../src/core/transcript/prefix';
import { packPrompt, readContext } from '../../src/history/transcript/transcript';
import type { Host } from '../host';

const CACHE_BYTES = 256 * 1024 * 1024;
/** Temporal warns of payloads over 512 KiB. */
const PAGE_BYTES = 480 * 1024;

/** The contexts that this worker has seen lately. Any other is rebuilt from the run's history. */
export class Contexts {
  // Successive contexts share their messages, so each is measured once.
  private readonly sizes = new WeakMap<object, number>();

  // For each execution: the context last asked for, and the one built on it, which the workflow may yet reject.
  private readonly cache = new LRUCache<string, [activityId: string, Context][]>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (entries) => Math.max(...entries.map(([, context]) => this.bytesOf(context))),
  });

  async load({ store }: Host, ref: ContextRef): Promise<Context> {
    const known = new Map(this.cache.get(ref.runId));
    const context = known.get(ref.activityId) ?? (await readContext(store, ref, known));
    this.cache.set(ref.runId, [[ref.activityId, context]]);
    return context;
  }

  /** Keeps a context that the running activity has produced, and names it. */
  keep({ here: ref }: Host, context: Context): ContextRef {
    this.cache.set(ref.runId, [...(this.cache.get(ref.runId) ?? []).slice(-1), [ref.activityId, context]]);
    return ref;
  }

  forget(executionId: string): void {
    this.cache.delete(executionId);
  }

  /** Whether the run can go on from an earlier context as it is. */
  async isReusable(host: Host, earlier: ContextRef, current: ContextRef): Promise<boolean> {
    if (earlier.runId !== current.runId) return false;
    const { prompt } = await this.load(host, current);
    return isSamePrompt(prompt, (await this.load(host, earlier)).prompt);
  }

  /** Copies the next page of another execution's context. Returning it is what puts it in this history. */
  async copyPage(host: Host, { source, offset, onto, fork }: PageRequest): Promise<Page> {
    const loaded = await this.load(host, source);
    const whole = fork
      ? underPrompt(loaded, (await this.load(host, onto ?? fork.frozen)).prompt, fork)
      : loaded;
    const { prompt, messages } = whole;
    let bytes = onto ? 0 : this.measure(prompt);
    let end = offset;
    for (const message of messages.slice(offset)) {
      if (bytes > 0 && bytes + this.measure(message) > PAGE_BYTES) break;
      bytes += this.measure(message);
      end += 1;
    }
    const last = end === messages.length;
    if (last) this.forget(source.runId);
    const context = this.keep(host, { prompt, messages: messages.slice(0, end) });
    const size = fork && last ? sizeUnderPrompt(whole, fork.size, fork.bounds) : undefined;
    return {
      prompt: onto ? undefined : packPrompt(prompt),
      messages: messages.slice(offset, end),
      context,
      last,
      size,
    };
  }

  private bytesOf({ prompt, messages }: Context): number {
    return messages.reduce((sum, message) => sum + this.measure(message), this.measure(prompt));
  }

  private measure(part: object): number {
    const size = this.sizes.get(part) ?? sizeOf(part);
    this.sizes.set(part, size);
    return size;
  }
}
