// Serves one request in another maker's format.
import { messageOf } from '../../../core/errors';
import type { PromptUsage } from '../cache';
import type { Prefix } from '../prompt';
import { endStream, sendJson, sendUnstreamed, splitterFor } from '../respond';
import type { Incoming, ScriptedError, Wire, WireMessage } from '../respond';
import type { ModelRequest, ScriptedReply } from '../script';
import { chat } from './chat';
import { answerOf, commonProblems, sealedTokens, type Format } from './format';
import { gemini } from './gemini';
import { responses } from './responses';

export type { Format };

export const formatAt = (path: string): Format | undefined =>
  ([responses, chat, gemini] as Format[]).find((format) => format.path.test(path));

export function sendErrorAs(format: Format, response: Wire, error: ScriptedError): void {
  const { status, body } = format.error(error);
  sendJson(response, status, body, error.headers);
}

export class Translation {
  /** The body as it came. */
  readonly sent: object;
  /** The same in the shape of the Messages API. */
  readonly request: ModelRequest;
  private readonly format: Format<object>;

  constructor(format: Format, { body, path }: Incoming) {
    this.format = format;
    this.sent = JSON.parse(body) as object;
    // These makers cache a prompt without being asked.
    this.request = { ...this.format.read(this.sent, path), cache_control: { type: 'ephemeral' } };
  }

  problem(): string | undefined {
    try {
      return [...this.format.problems(this.sent, this.request), ...commonProblems(this.request)][0];
    } catch (error) {
      return `The request is misshapen: ${messageOf(error)}`;
    }
  }

  /** Reasoning that is sent back costs the tokens that it took, however short its summary. */
  withReasoning(prefixes: Prefix[]): Prefix[] {
    let hidden = 0;
    return prefixes.map((prefix, at) => {
      const sealed = prefix.block?.type === 'thinking' ? sealedTokens(prefix.block.signature) : 0;
      if (sealed > 0) hidden += sealed - (prefix.tokens - prefixes[at - 1]!.tokens);
      return { ...prefix, tokens: prefix.tokens + hidden };
    });
  }

  /** Where a write to the cache costs no more than input, it is reported as input. */
  promptUsage(usage: PromptUsage, writeCostsMore: boolean): PromptUsage {
    if (writeCostsMore && this.format.billsCacheWrites) return usage;
    const input_tokens = usage.input_tokens + (usage.cache_creation_input_tokens ?? 0);
    return { ...usage, input_tokens, cache_creation_input_tokens: 0 };
  }

  async send(response: Wire, message: WireMessage, reply: ScriptedReply): Promise<void> {
    const { format, sent } = this;
    const answer = answerOf(message);
    if (reply.fault === 'gateway' || !this.request.stream)
      return sendUnstreamed(response, format.whole(answer, sent), reply);

    const { start, content, end, failure } = format.events(answer, sent, splitterFor(reply));
    const send = (event: object | string) => response.write(format.frame(event));
    response.open(200, { 'content-type': 'text/event-stream' });
    start.forEach(send);
    if (reply.delayMs) await response.sleep(reply.delayMs);
    for (const event of content) {
      if (response.closed) return;
      send(event);
      if (reply.chunkMs) await response.sleep(reply.chunkMs);
    }
    if (reply.fault === 'overloaded') send(failure);
    if (!reply.fault) end.forEach(send);
    await endStream(response, reply);
  }
}
