import type Anthropic from '@anthropic-ai/sdk';
import type { Clock } from '../../clock';
import { listedPrice } from '../../core/budget/catalogue';
import { completePrice, type Price, type Prices } from '../../core/budget/prices';
import { messageOf } from '../../core/errors';
import type { Block } from '../../core/transcript/messages';
import { BATCHES_PATH, ScriptedBatches, type Played } from './batches';
import { PromptCache, type PromptUsage } from './cache';
import { formatAt, sendErrorAs, Translation, type Format } from './formats';
import { extended, prefixesOf, signature, tokensOf, type Prefix } from './prompt';
import { sendError, sendJson, sendMessage, type Incoming, type Wire, type WireMessage } from './respond';
import { problems, shapeProblem } from './rules';
import { play, type ModelRequest, type Script, type ScriptedReply } from './script';

export interface ScriptedModelOptions {
  script: Script;
  /** What it bills. Default: the listed price of the model that is asked for. */
  prices?: Prices;
  /** A longer prompt is "too long". Default one million. */
  contextTokens?: number;
  /** How it counts a prompt's text. Default 0.25, as for English. Unusual text can pass 1. */
  tokensPerByte?: number;
  /** With `false`, `requests` holds no bodies, which keeps a long run small. */
  keepBodies?: boolean;
  /** How long a message batch waits before its requests are played. Default 0. */
  batchMs?: number;
}

export interface LoggedRequest {
  /** In the shape of the Messages API, whatever format it came in. */
  body?: ModelRequest;
  /** Unless it is Anthropic's. */
  format?: Format['name'];
  /** With a `format`, the body as it came. */
  sent?: object;
  /** Epoch milliseconds. */
  at: number;
  usd: number;
  /** Why it was refused as the real API would refuse it. */
  rejected?: string;
  /** When the connection closed before the response was complete. */
  abortedAt?: number;
  /** The id of the message batch that it came in. */
  batch?: string;
}

const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** A model's API that plays a script, rejects what the real one rejects, and keeps a bill. */
export class ScriptedApi {
  readonly requests: LoggedRequest[] = [];
  private readonly cache = new PromptCache();
  private readonly paused = new Set<string>();
  private readonly batches: ScriptedBatches;
  private calls = 0;

  constructor(
    private readonly options: ScriptedModelOptions,
    private readonly clock: Clock,
    private readonly priceOf = (model: string) =>
      options.prices ? completePrice(options.prices) : listedPrice(model),
  ) {
    this.batches = new ScriptedBatches(clock, options.batchMs ?? 0, (request, batch) => {
      const entry = this.log(request, batch);
      return () => this.play(request, entry);
    });
  }

  get billedUsd(): number {
    return Math.round(this.requests.reduce((sum, { usd }) => sum + usd * 1e9, 0)) / 1e9;
  }

  get storedBatches(): string[] {
    return this.batches.stored;
  }

  async serve(incoming: Incoming, response: Wire): Promise<void> {
    const format = formatAt(incoming.path);
    try {
      await (format ? this.answerAs(format, incoming, response) : this.answer(incoming, response));
    } catch (thrown) {
      const error = { status: 400, message: `The request or the script is broken: ${messageOf(thrown)}` };
      if (format) sendErrorAs(format, response, error);
      else sendError(response, error);
    }
  }

  /** Ends the batches that are under way. */
  close(): void {
    this.batches.close();
  }

  private async answer(incoming: Incoming, response: Wire): Promise<void> {
    const { path, authorized, body } = incoming;
    if (path.startsWith(BATCHES_PATH)) return this.batches.serve(incoming, response);
    const counting = path === '/v1/messages/count_tokens';
    if (!counting && path !== '/v1/messages') return sendError(response, { status: 404 });
    const request = JSON.parse(body) as ModelRequest;
    const entry = counting ? { at: 0, usd: 0 } : this.log(request);
    response.onAbort(() => Object.assign(entry, { abortedAt: this.clock.now() }));

    if (!authorized) return sendError(response, rejection(entry, 401, 'x-api-key header is required').error);
    if (Buffer.byteLength(body) > MAX_BODY_BYTES)
      return sendError(response, rejection(entry, 413, 'Request exceeds the maximum size').error);
    if (counting) {
      const checked = this.check(request, entry, true);
      if ('error' in checked) return sendError(response, checked.error);
      return sendJson(response, 200, { input_tokens: checked.prefixes.at(-1)!.tokens });
    }
    const { reply, message } = await this.play(request, entry);
    if (!message) return sendError(response, reply.error!);
    await sendMessage(response, message, reply, request.stream === true);
  }

  private async answerAs(format: Format, incoming: Incoming, response: Wire): Promise<void> {
    const translation = new Translation(format, incoming);
    const entry = this.log(translation.request);
    Object.assign(entry, { format: format.name, sent: entry.body && translation.sent });
    response.onAbort(() => (entry.abortedAt = this.clock.now()));
    if (!incoming.authorized)
      return sendErrorAs(format, response, rejection(entry, 401, 'An API key is required').error);
    const { reply, message } = await this.play(translation.request, entry, translation);
    if (!message) return sendErrorAs(format, response, reply.error!);
    await translation.send(response, message, reply);
  }

  private log(request: ModelRequest, batch?: string): LoggedRequest {
    const body = this.options.keepBodies === false ? undefined : request;
    const entry = { body, at: this.clock.now(), usd: 0, ...(batch && { batch }) };
    this.requests.push(entry);
    return entry;
  }

  private check(request: ModelRequest, entry: LoggedRequest, counting = false, translation?: Translation) {
    const misshapen = translation ? translation.problem() : shapeProblem(request, counting);
    if (misshapen) return rejection(entry, 400, misshapen);
    if (entry.batch && request.stream) return rejection(entry, 400, 'stream: not supported in a batch');
    const price = this.priceOf(request.model);
    if (!price) return rejection(entry, 404, `model: ${request.model}`);
    const counted = prefixesOf(request, this.options.tokensPerByte);
    const prefixes = translation?.withReasoning(counted) ?? counted;
    const [problem] = translation ? [] : problems(request, prefixes, this.paused);
    if (problem) return rejection(entry, 400, problem);
    const { tokens } = prefixes.at(-1)!;
    const { contextTokens = 1e6 } = this.options;
    if (!counting && tokens > contextTokens)
      return rejection(entry, 400, `prompt is too long: ${tokens} tokens > ${contextTokens} maximum`);
    return { price, prefixes };
  }

  /** Plays the script for one request, and bills it. */
  private async play(
    request: ModelRequest,
    entry: LoggedRequest,
    translation?: Translation,
  ): Promise<Played> {
    const checked = this.check(request, entry, false, translation);
    if ('error' in checked) return { reply: checked };
    const { price, prefixes } = checked;
    const cached = this.cache.read(request, prefixes, this.clock.now());
    const call = ++this.calls;
    const turn = request.messages.filter(({ role }) => role === 'assistant').length + 1;
    const reply = await play(this.options.script, { request, turn, call });
    if (reply.error || (reply.expired && entry.batch)) return { reply };
    cached.write();
    const input = translation?.promptUsage(cached.usage, price.cacheWrite > price.input) ?? cached.usage;
    const message = this.compose(request, prefixes, reply, call, input);
    const today = price.periods?.findLast(({ from }) => from <= entry.at) ?? price;
    entry.usd = bill(today, message.usage, entry.batch ? 0.5 : 1);
    return { reply, message: reply.usage === null ? { ...message, usage: {} } : message };
  }

  private compose(
    request: ModelRequest,
    prefixes: Prefix[],
    reply: ScriptedReply,
    call: number,
    input: PromptUsage,
  ) {
    const prompt = prefixes.at(-1)!;
    const { thinking, text, calls = [] } = reply;
    const content = [
      ...(thinking === undefined
        ? []
        : [{ type: 'thinking', thinking, signature: signature(prompt, thinking) }]),
      ...(reply.content ?? []),
      ...(text === undefined ? [] : [{ type: 'text', text }]),
      ...calls.map(({ name, input = {} }, at) => ({
        type: 'tool_use',
        id: `toolu_${call}_${at}`,
        name,
        input,
      })),
    ] as Block[];
    const wanted = reply.outputTokens ?? content.reduce((sum, block) => sum + tokensOf(block), 1);
    const stop_reason =
      wanted > request.max_tokens
        ? 'max_tokens'
        : (reply.stopReason ?? (calls.length > 0 ? 'tool_use' : 'end_turn'));
    if (stop_reason === 'pause_turn' || stop_reason === 'compaction') {
      this.paused.add(content.reduce((prefix, block) => extended(prefix, 'assistant', block), prompt).hash);
    }
    const usage = { ...input, output_tokens: Math.min(wanted, request.max_tokens), ...reply.usage };
    const model = reply.model ?? request.model;
    return {
      id: `msg_${call}`,
      model,
      content,
      stop_reason,
      stop_details: reply.stopDetails ?? null,
      container: reply.container,
      usage,
    } satisfies WireMessage;
  }
}

function rejection(entry: LoggedRequest, status: number, message: string) {
  entry.rejected = message;
  return { error: { status, message } };
}

/** Written apart from the runner's own arithmetic, so that each checks the other. */
function bill(price: Price, usage: Partial<Anthropic.Usage>, share: number): number {
  const [input, read, written] = [
    usage.input_tokens ?? 0,
    usage.cache_read_input_tokens ?? 0,
    usage.cache_creation_input_tokens ?? 0,
  ];
  const forAnHour = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  const rates =
    price.longPrompt && input + read + written > price.longPrompt.overTokens ? price.longPrompt : price;
  const microUsd =
    input * rates.input +
    read * rates.cacheRead +
    (written - forAnHour) * rates.cacheWrite +
    forAnHour * rates.cacheWrite1h +
    (usage.output_tokens ?? 0) * rates.output;
  return (
    (microUsd / 1e6) * share * (usage.inference_geo === 'us' ? 1.1 : 1) +
    (usage.server_tool_use?.web_search_requests ?? 0) * 0.01
  );
}
