// A worker's part in attachments: it stores those that reach it as data, and puts the bytes into requests.
import { LRUCache } from 'lru-cache';
import type { Capabilities } from '../src/agent/provider';
import { splitContent } from '../src/client/attachments';
import { fitContent } from '../src/client/given-files';
import { shrinkImage } from '../src/client/images';
import { UsageError } from '../src/core/errors';
import {
  attachmentsIn,
  holdsBytes,
  MB,
  megabytes,
  referenceOf,
  withAttachments,
  type Attachment,
  type Reference,
} from '../src/core/files/attachments';
import type { ModelFault } from '../src/core/model/faults';
import { latestRulebook } from '../src/core/rulebook';
import type { OutputOf } from '../src/core/run/protocol';
import { attachmentsOf, undelivered, type ToolResult } from '../src/core/tools/results';
import type { Content } from '../src/core/transcript/content';
import { userMessage, type Message } from '../src/core/transcript/messages';
import { CHUNK_BYTES, readChunks, writeChunks } from '../src/history/files/chunks';
import { readFile, releaseFiles, withData, writeFiles, type File } from '../src/history/files/files';
import { currentRun, runKey, type Host } from './host';

const CACHE_BYTES = 128 * MB;
const STORE_WAITS_MS = [0, 1000, 4000];
const SWEEP_EVERY_MS = 12 * 3_600_000;

export class Files {
  private readonly cache = new LRUCache<string, string>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (data) => data.length || 1,
  });
  private readonly sweptAt = new Map<string, number>();

  /** The messages of a request with their bytes, or why it cannot be sent. `unsent` are those that are new in it. */
  async fill(
    host: Host,
    messages: Message[],
    unsent: Message[],
    { imageBytes = Infinity }: Capabilities,
  ): Promise<Message[] | ModelFault> {
    const refusal = ({ sha256 }: Reference, message: string): ModelFault => {
      const isNew = attachmentsIn(unsent).some((one) => referenceOf(one)?.sha256 === sha256);
      return { errorClass: 'validation', message, unbilled: true, attachment: isNew ? 'new' : 'old' };
    };
    const found = new Map<string, string>();
    const shrunk = new Set<string>();
    for (const reference of attachmentsIn(messages).flatMap((one) => referenceOf(one) ?? [])) {
      const { sha256, mediaType, bytes } = reference;
      const named = `An attachment (${mediaType}, ${megabytes(bytes)})`;
      const isTooLarge = mediaType !== 'application/pdf' && bytes > imageBytes;
      const key = `${runKey(host)} ${sha256} ${isTooLarge}`;
      const data =
        this.cache.get(key) ??
        (await (isTooLarge
          ? smallerCopy(host, reference)
          : readFile(host.store, currentRun(host), reference)));
      if (data === undefined) return refusal(reference, `${named} is no longer in Temporal: send it again.`);
      this.cache.set(key, data);
      found.set(sha256, data);
      if (isTooLarge) shrunk.add(sha256);
    }
    const asSent = (attachment: Attachment) => {
      const source = referenceOf(attachment);
      return source && shrunk.has(source.sha256)
        ? { ...attachment, source: { ...source, mediaType: 'image/jpeg' } }
        : attachment;
    };
    return withData(withAttachments(messages, asSent), found);
  }

  /** Now and then, and in the background. A sweep that fails leaves its work to the next. */
  sweep({ site, store, clock }: Host): void {
    if (clock.now() - (this.sweptAt.get(site) ?? -Infinity) < SWEEP_EVERY_MS) return;
    this.sweptAt.set(site, clock.now());
    releaseFiles(store).catch(() => undefined);
  }
}

/**
 * As base64. Another worker might encode it otherwise, which would change a prefix that thinking has signed. So it is
 * stored, in one chunk, and the first that was stored stands.
 */
async function smallerCopy(host: Host, reference: Reference): Promise<string | undefined> {
  const [{ store }, run, name] = [host, currentRun(host), `${reference.sha256}-smaller`];
  const stored = async () => (await readChunks(store, run, name, 1)).toString('base64') || undefined;
  const earlier = await stored();
  if (earlier) return earlier;
  const whole = await readFile(store, run, reference);
  if (!whole) return undefined;
  const smaller = await shrinkImage(Buffer.from(whole, 'base64'), CHUNK_BYTES).finally(host.clock.hold?.());
  await writeChunks(store, run, name, smaller);
  return stored();
}

/** For a task or a message that did not come through the client. */
export async function storeInline(messages: Message[], host: Host): Promise<OutputOf<'storeAttachments'>> {
  const stored = [];
  try {
    for (const message of messages) {
      const split =
        holdsBytes(message) &&
        splitContent('message', await fitContent('message', message.content as Content), { mayRefer: true });
      if (split) await writeFiles(host.store, currentRun(host), split.files);
      stored.push(split ? userMessage(split.content) : message);
    }
  } catch (error) {
    if (error instanceof UsageError) return { problem: error.message };
    throw error;
  }
  return { messages: stored };
}

/** Stores the files that a tool's result refers to. The tool has run, so a failure must not look like its own. */
export async function keepFiles(host: Host, result: ToolResult, files: File[]): Promise<ToolResult> {
  const wanted = new Set(attachmentsOf(result).map((attachment) => referenceOf(attachment)?.sha256));
  if (wanted.size === 0) return result;
  const referred = files.filter(({ reference }) => wanted.has(reference.sha256));
  const isStored = await storePatiently(host, () => writeFiles(host.store, currentRun(host), referred));
  return isStored ? result : undelivered(latestRulebook(), 'Temporal could not store it.', result.text);
}

/** Tries a few times, and says whether it worked. */
export async function storePatiently(host: Host, write: () => Promise<void>): Promise<boolean> {
  for (const ms of STORE_WAITS_MS) {
    if (ms > 0) await host.idle(ms, host.cancelled);
    try {
      await write();
      return true;
    } catch {
      continue;
    }
  }
  return false;
}
