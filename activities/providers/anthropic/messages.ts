// One request to the Messages API, and its reply.
import type Anthropic from '@anthropic-ai/sdk';
import { capabilitiesOf } from '../../../src/agent/provider';
import type { Usage } from '../../../src/core/budget/cost';
import { cut } from '../../../src/core/text';
import { markOf, withMarks } from '../../../src/core/transcript/cache-marks';
import { blocksOf } from '../../../src/core/transcript/messages';
import type { Completion, ProviderRequest, SendOptions } from '../provider';
import { requestOptions, type ModelClient } from './client';

/** From a mark, the API looks for a cached prefix at this many places, the mark's own included. */
const LOOKBACK_BLOCKS = 20;

/** Who marks the end of a request. The API does so itself if asked, but legacy Bedrock refuses to. */
function endOf(client: ModelClient, { body, cache }: ProviderRequest) {
  if (cache.isLast) return 'none';
  return capabilitiesOf(client, body.model).automaticCache ? 'automatic' : 'marked';
}

/** Which messages to mark. The end of the last request is in the cache. */
export function cacheMarks(client: ModelClient, request: ProviderRequest): number[] {
  const [{ messages }, { sentBefore }, end] = [request.body, request.cache, endOf(client, request)];
  const added = messages.slice(sentBefore).reduce((sum, { content }) => sum + blocksOf(content).length, 0);
  const isOutOfReach = end === 'none' || added >= LOOKBACK_BLOCKS;
  // A mark would turn a person's text into blocks, which scripts and gateways may not expect. The reply to it will do.
  const isPlain =
    typeof messages[sentBefore - 1]?.content === 'string' && added > 0 && added < LOOKBACK_BLOCKS;
  return [
    ...(isOutOfReach && sentBefore > 0 ? [isPlain ? sentBefore : sentBefore - 1] : []),
    ...(end === 'marked' ? [messages.length - 1] : []),
  ];
}

export function paramsOf(
  client: ModelClient,
  request: ProviderRequest,
): Anthropic.MessageCreateParamsNonStreaming {
  const { body, cache, container, maxTokens } = request;
  return {
    ...body,
    messages: withMarks(cache, body.messages, cacheMarks(client, request)),
    ...(container !== undefined && { container }),
    ...(endOf(client, request) === 'automatic' && { cache_control: markOf(cache) }),
    max_tokens: maxTokens,
  };
}

export async function send(
  client: ModelClient,
  request: ProviderRequest,
  { signal, idleMs, onStart, onText, onThinking }: SendOptions,
): Promise<Completion> {
  const events = client.messages.stream(paramsOf(client, request), {
    ...requestOptions(client, idleMs),
    signal,
    streamIdleTimeout: idleMs,
  });
  let iterations: Usage['iterations'];
  events.on('streamEvent', (event) => {
    if (event.type === 'message_start') onStart(event.message, events.response?.headers);
    // The SDK's accumulator drops these.
    if (event.type === 'message_delta') iterations = (event.usage as Usage | undefined)?.iterations;
  });
  events.on('text', (text) => onText(text));
  events.on('thinking', (text) => onThinking?.(text));
  const message = await events.finalMessage();
  return completionOf({ ...message, usage: Object.assign({ iterations }, message.usage) });
}

export const completionOf = ({ container, ...message }: Anthropic.Message): Completion => ({
  model: message.model,
  usage: message.usage,
  stopReason: String(message.stop_reason),
  content: message.content,
  stopDetails: refusalIn(message.stop_details),
  container: container ? { id: container.id, expiresAt: container.expires_at } : undefined,
});

/** Beta fields there can hold tokens, and be far larger than the reply. */
function refusalIn(details: Anthropic.Message['stop_details']): Completion['stopDetails'] {
  if (details?.type !== 'refusal') return undefined;
  return {
    type: details.type,
    category: details.category,
    explanation: details.explanation && cut(details.explanation, 2000),
  };
}
