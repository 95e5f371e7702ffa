// Puts a scripted reply on the wire, whole or broken.
import type { Block } from '../../core/transcript/messages';
import type { ScriptedReply } from './script';

export interface Incoming {
  /** Default `POST`. */
  method?: string;
  origin?: string;
  path: string;
  authorized: boolean;
  body: string;
}

/** The server's end of one exchange: a socket, or a stream in this process. */
export interface Wire {
  readonly closed: boolean;
  open(status: number, headers: Record<string, string>): void;
  write(text: string): void;
  end(text?: string): void;
  /** Breaks the connection. In process, `code` says how. */
  reset(code?: string): void;
  /** Sends nothing more, and leaves the connection open. */
  stall(): void;
  sleep(ms: number): Promise<unknown>;
  /** Hears when the connection closes before the response is complete. */
  onAbort(listener: () => void): void;
}

export interface WireMessage {
  id: string;
  model: string;
  content: Block[];
  stop_reason: string;
  stop_details: object | null;
  container?: object;
  usage: { output_tokens?: number };
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};
const PING_MS = 200;
const CHUNK = /[^]{1,24}/gu;

export function sendJson(response: Wire, status: number, body: object, headers = {}): void {
  response.open(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify(body));
}

export type ScriptedError = NonNullable<ScriptedReply['error']>;

export function errorBody(error: ScriptedError): object {
  const { status, type = ERROR_TYPES[status] ?? 'api_error', message = `Scripted ${type}`, code } = error;
  return { type: 'error', error: { type, message, details: code && { error_code: code } } };
}

export const sendError = (response: Wire, error: ScriptedError): void =>
  sendJson(response, error.status, errorBody(error), error.headers);

export const wholeMessage = (wire: WireMessage) => ({
  type: 'message',
  role: 'assistant',
  stop_sequence: null,
  ...wire,
});

export async function sendUnstreamed(response: Wire, body: object, reply: ScriptedReply): Promise<void> {
  if (reply.fault === 'gateway') {
    response.open(502, { 'content-type': 'text/html' });
    return response.end('<h1>Bad Gateway</h1>');
  }
  if (reply.delayMs) await response.sleep(reply.delayMs);
  return reply.fault ? response.reset() : sendJson(response, 200, body);
}

export async function endStream(response: Wire, { fault }: ScriptedReply): Promise<void> {
  if (fault === 'stall') return response.stall();
  // What was written must arrive before the reset does.
  if (fault === 'drop') return response.sleep(50).then(() => response.reset());
  if (fault === 'garbled') response.write('event: message_delta\ndata: {"type":\n\n');
  response.end();
}

export const splitterFor =
  ({ chunkMs }: ScriptedReply) =>
  (text: string): string[] =>
    chunkMs === undefined ? [text] : (text.match(CHUNK) ?? []);

export async function sendMessage(
  response: Wire,
  wire: WireMessage,
  reply: ScriptedReply,
  stream: boolean,
): Promise<void> {
  const message = wholeMessage(wire);
  if (reply.fault === 'gateway' || !stream) return sendUnstreamed(response, message, reply);

  const send = (type: string, data: object = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const { content, stop_reason, stop_details, usage } = message;
  response.open(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: {
      ...message,
      content: [],
      stop_reason: null,
      stop_details: null,
      usage: { ...usage, output_tokens: 1 },
    },
  });
  for (let left = reply.delayMs ?? 0; left > 0 && !response.closed; left -= PING_MS) {
    await response.sleep(Math.min(PING_MS, left));
    send('ping');
  }
  for (const [index, block] of content.entries()) {
    const { start, deltas } = piecesOf(block, splitterFor(reply));
    send('content_block_start', { index, content_block: start });
    for (const delta of deltas) {
      if (response.closed) return;
      send('content_block_delta', { index, delta });
      if (reply.chunkMs) await response.sleep(reply.chunkMs);
    }
    send('content_block_stop', { index });
  }

  if (reply.fault === 'overloaded')
    send('error', { error: { type: 'overloaded_error', message: 'Overloaded' } });
  if (!reply.fault) {
    send('message_delta', { delta: { stop_reason, stop_details, stop_sequence: null }, usage });
    send('message_stop');
  }
  await endStream(response, reply);
}

function piecesOf(block: Block, split: (text: string) => string[]): { start: object; deltas: object[] } {
  switch (block.type) {
    case 'text':
      return {
        start: { ...block, text: '' },
        deltas: split(block.text).map((text) => ({ type: 'text_delta', text })),
      };
    case 'thinking':
      return {
        start: { ...block, thinking: '', signature: '' },
        deltas: [
          { type: 'thinking_delta', thinking: block.thinking },
          { type: 'signature_delta', signature: block.signature },
        ],
      };
    case 'tool_use':
      return {
        start: { ...block, input: {} },
        deltas: [{ type: 'input_json_delta', partial_json: JSON.stringify(block.input) }],
      };
    default:
      return { start: block, deltas: [] };
  }
}
