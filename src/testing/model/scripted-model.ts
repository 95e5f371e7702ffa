import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import Anthropic from '@anthropic-ai/sdk';
import { realClock, sleep } from '../../clock';
import type { Wire } from './respond';
import { ScriptedApi, type LoggedRequest, type ScriptedModelOptions } from './scripted-api';

const KEY_HEADERS = ['x-api-key', 'authorization', 'x-goog-api-key'];

/** Anthropic's, OpenAI's and Gemini's APIs on loopback. It plays a script, rejects what they reject, and keeps a bill. */
export class ScriptedModel {
  readonly apiKey = 'scripted-model-dummy-key';
  /** Every request for a reply, in order. */
  readonly requests: LoggedRequest[];
  private readonly server: Server = createServer((request, response) => {
    const path = String(request.url?.split('?')[0]);
    const authorized = KEY_HEADERS.some((name) => request.headers[name]);
    readText(request)
      .then((body) =>
        this.api.serve(
          { method: request.method, origin: this.url, path, authorized, body },
          wireOf(response),
        ),
      )
      .catch(() => response.destroy());
  });

  private constructor(private readonly api: ScriptedApi) {
    this.requests = api.requests;
  }

  static async start(options: ScriptedModelOptions): Promise<ScriptedModel> {
    const model = new ScriptedModel(new ScriptedApi(options, realClock));
    // An idle connection that closes just as it is reused would look like a broken call.
    model.server.keepAliveTimeout = 600_000;
    await once(model.server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
    return model;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** A request is billed in full when it arrives, whatever becomes of the connection. */
  get billedUsd(): number {
    return this.api.billedUsd;
  }

  /** The ids of the message batches that have not been deleted. */
  get storedBatches(): string[] {
    return this.api.storedBatches;
  }

  /** The real SDK, pointed at this server. */
  client(): Anthropic {
    return new Anthropic({ baseURL: this.url, apiKey: this.apiKey, maxRetries: 0 });
  }

  async close(): Promise<void> {
    this.api.close();
    this.server.close().closeAllConnections();
    await once(this.server, 'close');
  }
}

function wireOf(response: ServerResponse): Wire {
  const gone = new AbortController();
  response.on('close', () => response.writableEnded || gone.abort());
  return {
    get closed() {
      return response.destroyed;
    },
    open: (status, headers) => response.writeHead(status, headers),
    write: (text) => response.write(text),
    end: (text) => response.end(text),
    reset: () => response.destroy(),
    stall: () => undefined,
    sleep: (ms) => sleep(realClock, ms, gone.signal),
    onAbort: (listener) => gone.signal.addEventListener('abort', listener),
  };
}
