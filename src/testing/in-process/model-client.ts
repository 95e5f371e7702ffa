// A maker's real SDK, talking to a scripted API in this process on the virtual clock.
import Anthropic from '@anthropic-ai/sdk';
import type { ModelClient } from '../../../activities/providers/anthropic/client';
import { LONGEST_TIMER_MS, sleep } from '../../clock';
import type { Wire } from '../model/respond';
import type { ScriptedApi } from '../model/scripted-api';
import type { VirtualClock } from './virtual-clock';

/** Carries the idle timeout to the wire, since the SDK's own timer runs on real time. */
const IDLE_HEADER = 'x-idle-ms';

/** For any maker's SDK. */
export const inProcessFetch =
  (api: ScriptedApi, clock: VirtualClock): typeof fetch =>
  (url, init = {}) =>
    new Promise((resolve, reject) => {
      init.signal?.throwIfAborted();
      const path = new URL(url).pathname;
      const incoming = { method: init.method, path, authorized: true, body: init.body as string };
      // A script may take real time, in which virtual time must not pass.
      const release = clock.hold();
      void api.serve(incoming, wireFor(clock, init, resolve, reject, release)).finally(release);
    });

export function inProcessClient(api: ScriptedApi, clock: VirtualClock): ModelClient {
  const { messages } = new Anthropic({
    baseURL: 'http://127.0.0.1',
    apiKey: 'scripted-model-dummy-key',
    authToken: null,
    logLevel: 'off',
    fetch: inProcessFetch(api, clock),
  });
  return {
    messages: {
      batches: messages.batches,
      countTokens: (params, options) => messages.countTokens(params, options),
      stream: (params, { streamIdleTimeout, ...options } = {}) =>
        messages.stream(params, {
          ...options,
          timeout: LONGEST_TIMER_MS,
          streamIdleTimeout: null,
          headers: { [IDLE_HEADER]: String(streamIdleTimeout) },
        }),
    },
  };
}

function wireFor(
  clock: VirtualClock,
  { signal, headers }: RequestInit,
  resolve: (response: Response) => void,
  reject: (error: unknown) => void,
  onWait: () => void,
): Wire {
  const idleMs = Number(new Headers(headers).get(IDLE_HEADER)) || Infinity;
  const broken = new AbortController();
  let closed = false;
  let body!: ReadableStreamDefaultController<Uint8Array>;
  const stream = new ReadableStream<Uint8Array>({
    start: (controller) => void (body = controller),
    cancel: () => fail(undefined),
  });

  function fail(error: unknown) {
    if (closed) return;
    closed = true;
    broken.abort();
    body.error(error);
    reject(error);
  }
  const write = (text: string) => closed || body.enqueue(Buffer.from(text));
  async function keepSilent(ms: number) {
    onWait();
    const passed = await sleep(clock, Math.min(ms, idleMs), broken.signal);
    if (passed && ms >= idleMs) fail(new Anthropic.APIConnectionTimeoutError());
  }
  signal?.addEventListener('abort', () => fail(new DOMException('This operation was aborted', 'AbortError')));

  return {
    get closed() {
      return closed;
    },
    open: (status, headers) => resolve(new Response(stream, { status, headers })),
    write,
    end(text) {
      if (text) write(text);
      if (!closed) body.close();
      closed = true;
    },
    reset: (code = 'UND_ERR_SOCKET') =>
      fail(
        new TypeError('terminated', {
          cause: Object.assign(new Error('other side closed'), { code }),
        }),
      ),
    stall: () => void keepSilent(Infinity),
    sleep: keepSilent,
    onAbort: (listener) => broken.signal.addEventListener('abort', listener),
  };
}
