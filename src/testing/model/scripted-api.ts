import type Anthropic from '@anthropic-ai/sdk';
import type { Clock } from '../../clock';
import { completePrice, listedPrice, type Price, type Prices } from '../../core/budget/prices';
import type { Block } from '../../core/conversation/messages';
import { messageOf } from '../../core/errors';
import { extended, prefixesOf, PromptCache, signature, tokensOf, type Prefix } from './prompt';
import { sendError, sendJson, sendMessage, type Wire, type WireMessage } from './respond';
import { problems, shapeProblem } from './rules';
import { play, type ModelRequest, type Script, type ScriptedReply } from './script';

export interface ScriptedModelOptions {
  script: Script;
  /** What it bills. Default: the listed price of the model that is asked for. */
  prices?: Prices;
  /** A longer prompt is "too long". Default one million. */
  contextTokens?: number;
  /** With `false`, `requests` holds no bodies, which keeps a long run small. */
  keepBodies?: boolean;
}

export interface LoggedRequest {
  body?: ModelRequest;
  /** Epoch milliseconds. */
  at: number;
  usd: number;
  /** Why it was refused as the real API would refuse it. */
  rejected?: string;
  /** When the connection closed before the response was complete. */
  abortedAt?: number;
}

const MAX_BODY_BYTES = 32 * 1024 * 1024;

export interface Incoming {
  path: string;
  authorized: boolean;
  body: string;
}

/** A Messages API that plays a script, rejects what the real one rejects, and keeps a bill. */
export class ScriptedApi {
  readonly requests: LoggedRequest[] = [];
  private readonly cache = new PromptCache();
  private readonly paused = new Set<string>();
  private calls = 0;

  constructor(
    private readonly options: ScriptedModelOptions,
    private readonly clock: Clock,
    private readonly priceOf = (model: string) =>
      options.prices ? completePrice(options.prices) : listedPrice(model),
  ) {}

  get billedUsd(): number {
    return Math.round(this.requests.reduce((sum, { usd }) => sum + usd * 1e9, 0)) / 1e9;
  }

  async serve(incoming: Incoming, response: Wire): Promise<void> {
    await this.answer(incoming, response).catch((error) =>
      sendError(response, {
        status: 400,
        message: `The request or the script is broken: ${messageOf(error)}`,
      }),
    );
  }

  private async answer({ path, authorized, body }: Incoming, response: Wire): Promise<void> {
    const counting = path === '/v1/messages/count_tokens';
    if (!counting && path !== '/v1/messages') return sendError(response, { status: 404 });
    const request = JSON.parse(body) as ModelRequest;
    const entry: LoggedRequest = {
      body: this.options.keepBodies === false ? undefined : request,
      at: this.clock.now(),
      usd: 0,
    };
    if (!counting) this.requests.push(entry);
    response.onAbort(() => (entry.abortedAt = this.clock.now()));
    const reject = (status: number, message: string) =>
      sendError(response, { status, message: (entry.rejected = message) });

    if (!authorized) return reject(401, 'x-api-key header is required');
    if (Buffer.byteLength(body) > MAX_BODY_BYTES) return reject(413, 'Request exceeds the maximum size');
    const misshapen = shapeProblem(request, counting);
    if (misshapen) return reject(400, misshapen);
    const price = this.priceOf(request.model);
    if (!price) return reject(404, `model: ${request.model}`);
    const prefixes = prefixesOf(request);
    const [problem] = problems(request, prefixes, this.paused);
    if (problem) return reject(400, problem);
    const { tokens } = prefixes.at(-1)!;
    if (counting) return sendJson(response, 200, { input_tokens: tokens });
    const { contextTokens = 1e6, script } = this.options;
    if (tokens > contextTokens)
      return reject(400, `prompt is too long: ${tokens} tokens > ${contextTokens} maximum`);

    const call = ++this.calls;
    const turn = request.messages.filter(({ role }) => role === 'assistant').length + 1;
    const reply = await play(script, { request, turn, call });
    if (reply.error) return sendError(response, reply.error);
    const message = this.compose(request, prefixes, reply, call);
    entry.usd = bill(price, message.usage);
    await sendMessage(
      response,
      reply.usage === null ? { ...message, usage: {} } : message,
      reply,
      request.stream === true,
    );
  }

  private compose(request: ModelRequest, prefixes: Prefix[], reply: ScriptedReply, call: number) {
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
    const { input, read, written } = this.cache.use(request, prefixes, this.clock.now());
    const usage = {
      input_tokens: input,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
      output_tokens: Math.min(wanted, request.max_tokens),
      ...reply.usage,
    };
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

/** Written apart from the runner's own arithmetic, so that each checks the other. */
function bill(price: Price, usage: Partial<Anthropic.Usage>): number {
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
    (microUsd / 1e6) * (usage.inference_geo === 'us' ? 1.1 : 1) +
    (usage.server_tool_use?.web_search_requests ?? 0) * 0.01
  );
}
