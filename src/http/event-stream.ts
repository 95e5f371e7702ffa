import { realClock, within } from '../clock';
import type { Chunk } from './chunks';
import { WORDS } from './words';

/** Proxies close a connection that is silent for long, as it is while a tool works. */
const KEEP_ALIVE_MS = 15_000;

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-store, no-transform',
  'x-accel-buffering': 'no',
  'x-vercel-ai-ui-message-stream': 'v1',
};

const frame = (chunk: Chunk) => `data: ${JSON.stringify(chunk)}\n\n`;

/** A browser that leaves ends the reading, and nothing else. */
export function eventStream(
  read: (signal: AbortSignal) => AsyncGenerator<Chunk[]>,
  onError: (error: unknown) => void,
): Response {
  const left = new AbortController();
  async function* frames() {
    try {
      for await (const chunks of read(left.signal)) if (chunks.length > 0) yield chunks.map(frame).join('');
    } catch (error) {
      if (left.signal.aborted) return;
      onError(error);
      yield frame({ type: 'error', errorText: WORDS.broken });
    }
    yield 'data: [DONE]\n\n';
  }

  const source = frames();
  let next: ReturnType<typeof source.next> | undefined;
  const body = new ReadableStream<Uint8Array>({
    // Sends the headers at once.
    start: (controller) => controller.enqueue(Buffer.from(': open\n\n')),
    async pull(controller) {
      const got = await within(realClock, KEEP_ALIVE_MS, (next ??= source.next()), () => undefined);
      if (left.signal.aborted) return;
      if (got) next = undefined;
      if (got?.done) controller.close();
      else controller.enqueue(Buffer.from(got?.value ?? ': waiting\n\n'));
    },
    async cancel() {
      left.abort();
      await source.return();
    },
  });
  return new Response(body, { headers: HEADERS });
}
