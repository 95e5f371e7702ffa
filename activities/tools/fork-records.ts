// Finds what a fork's source got for a call.
import { LRUCache } from 'lru-cache';
import { MB } from '../../src/core/files/attachments';
import type { Inspected, InspectRequest } from '../../src/core/run/protocol';
import { callFingerprint, type ToolCall } from '../../src/core/tools/calls';
import { isAnsweredFromRecord, type RecordRef } from '../../src/core/tools/forks';
import { identityOf } from '../../src/core/tools/same-call';
import { readRecord, type RecordedEffect } from '../../src/history/files/fork-record';
import type { Host } from '../host';

export class ForkRecords {
  // The key is the hash of the content, so it is safe to share.
  private readonly cache = new LRUCache<string, RecordedEffect[], { host: Host; ref: RecordRef }>({
    maxSize: 64 * MB,
    sizeCalculation: (calls) => JSON.stringify(calls).length,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context: { host, ref } }) => readRecord(host.store, ref),
  });

  /** The first call like this one that has not been answered from the record yet. */
  async find(
    host: Host,
    fork: NonNullable<InspectRequest['fork']>,
    call: ToolCall,
    parsed: string,
  ): Promise<Inspected['recorded']> {
    const { record: ref, effect, key, used = [] } = fork;
    if (!ref || !isAnsweredFromRecord(fork, effect)) return undefined;
    const calls = (await this.cache.fetch(ref.sha256, { context: { host, ref } })) ?? [];
    const marksOf = (made: Omit<ToolCall, 'id'>) =>
      [callFingerprint(made), identityOf(made, key) ?? []].flat();
    const wanted = [parsed, ...marksOf(call)];
    const at = calls.findIndex(
      (made, place) =>
        made.name === call.name &&
        !used.includes(place) &&
        [...made.fingerprints, ...marksOf(made)].some((mark) => wanted.includes(mark)),
    );
    return at < 0 ? undefined : { at, result: calls[at]!.result };
  }
}
