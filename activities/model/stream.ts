import type Anthropic from '@anthropic-ai/sdk';
import type { Usage } from '../../src/core/budget/cost';
import { requestOptions, type ModelClient } from './client';

export interface StreamListeners {
  /** The stream has begun, and this is what it says of the input. */
  onStart(message: Anthropic.Message, headers?: Headers): void;
  onText(text: string): void;
}

/** Sends one request, and gives the whole message. */
export async function streamMessage(
  client: ModelClient,
  params: Anthropic.MessageStreamParams,
  { signal, idleMs }: { signal: AbortSignal; idleMs: number },
  listeners: StreamListeners,
): Promise<Anthropic.Message> {
  const events = client.messages.stream(params, {
    ...requestOptions(client, idleMs),
    signal,
    streamIdleTimeout: idleMs,
  });
  let iterations: Usage['iterations'];
  events.on('streamEvent', (event) => {
    if (event.type === 'message_start') listeners.onStart(event.message, events.response?.headers);
    // The SDK's accumulator drops these.
    if (event.type === 'message_delta') iterations = (event.usage as Usage | undefined)?.iterations;
  });
  events.on('text', (text) => listeners.onText(text));
  const message = await events.finalMessage();
  return { ...message, usage: Object.assign({ iterations }, message.usage) };
}
