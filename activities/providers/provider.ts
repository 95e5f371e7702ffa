// The seam to models: all that `activities/model` knows of whoever serves one.
import type { Capabilities } from '../../src/agent/provider';
import type { Clock } from '../../src/clock';
import type { Usage } from '../../src/core/budget/cost';
import type { Price } from '../../src/core/budget/prices';
import type { ModelFault } from '../../src/core/model/faults';
import type { RequestBody } from '../../src/core/model/request';
import type { Bounds, Reply } from '../../src/core/transcript/messages';
import type { Host } from '../host';

export interface Provider {
  /** One request, never retried: a retry here would escape the ledger. */
  send(request: ProviderRequest, options: SendOptions): Promise<Completion>;
  /** An error's class, and whether it was certainly not billed. `sentTo` is the model, for an error of `send`. */
  fault(error: unknown, now: number, sentTo?: string): ModelFault;
  /** Frozen with each run. */
  bounds: Bounds;
  capabilities(model: string): Capabilities;
  /** Kept out of everything that is stored. */
  secrets: (string | null | undefined)[];
  /** The origin of its server, if a person gave that, and so may have mistyped it. */
  origin?: string;
  /** The tokens of a request, for free. Undefined if this client cannot count. */
  count?(
    body: RequestBody,
    options: { timeoutMs: number; signal?: AbortSignal },
  ): Promise<number | undefined>;
  batches?: BatchApi;
  rateLimits?(headers: Headers): Allowance[];
  /** The messages that `send` marks for the cache. They are stored, so that `export` can show the request as sent. */
  cacheMarks?(request: ProviderRequest): number[];
  /** Loads what the first request would otherwise have to. */
  warmUp?(): void;
}

export interface ProviderRequest {
  /** With the bytes of its attachments. */
  body: RequestBody;
  maxTokens: number;
  /** What it was reserved at, for a provider that can be told the most to charge. */
  price?: Price;
  /** Someone reads the model's reasoning, so a summary of it is worth asking for. */
  showsThinking?: boolean;
  /** The id of a container that an earlier reply named, and that has not expired. */
  container?: string;
  cache: {
    ttl?: '1h';
    /** How many of the messages the last request had. */
    sentBefore: number;
    /** No request is likely to follow, so what this one would write is unlikely to be read. */
    isLast: boolean;
  };
}

/** What a call is priced by. `model` is the one that answered. */
export interface Metered {
  model?: string;
  usage?: Usage | null;
}

/** A reply as it came. Its stop reason is one of those that `nextMove` knows. */
export type Completion = Metered & Omit<Reply, 'tooDeep'>;

export interface SendOptions {
  signal: AbortSignal;
  /** The longest that the stream may be silent. */
  idleMs: number;
  /** Default: real time. */
  clock?: Clock;
  /** The stream has begun, and this is what it says of the input. */
  onStart: (start: Metered, headers?: Headers) => void;
  onText: (text: string) => void;
  onThinking?: (text: string) => void;
}

/** One rate limit, as a response reported it. What the response left out is NaN. */
export interface Allowance {
  unit: 'requests' | 'tokens';
  limit: number;
  left: number;
  fullAt: number;
}

export type BatchResult = { completion: Completion } | { fault: ModelFault };

/** Nothing here is retried either. An error has the `status` of its response, and 404 says that the batch is gone. */
export interface BatchApi {
  /** A request as `create` takes it. Its size counts towards that of the batch. */
  entry(customId: string, request: ProviderRequest): object;
  /** Gives the id of the new batch. */
  create(entries: object[]): Promise<string>;
  /** When the newest batch was made, if there is one. It is free. */
  newestAt(): Promise<number | undefined>;
  /** By `customId`. Undefined until the batch has ended. */
  results(id: string, host: Host): Promise<Map<string, BatchResult | undefined> | undefined>;
  cancel(id: string): Promise<unknown>;
  /** With a `host`, it may sit out a rate limit. */
  delete(id: string, host?: Host): Promise<unknown>;
}
