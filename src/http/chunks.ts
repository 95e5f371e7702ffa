// The part of the AI SDK's UI message stream that the handler speaks.
import { realClock, within } from '../clock';
import type { Report, Spend } from '../core/run/report';
import type { OutcomeData } from './outcomes';
import { WORDS, type WAITS } from './words';

/** The data of the part `data-spend`: the conversation's totals. */
export type SpendData = Pick<Spend, 'usd' | 'unconfirmedUsd' | 'limitUsd'>;

/** The data of the part `data-stop`, which a reply has if it ended without an answer. */
export type StopData = Pick<Report, 'status' | 'reason' | 'message'> & {
  /** The money that ran out was the pool's, so a new chat would not help. */
  pool?: true;
};

/** The data of the part `data-waiting`, which `onData` gets when a reply is held up, and with `null` when it goes on. */
export type WaitingData = { for: keyof typeof WAITS; message: string } | null;

interface Call {
  toolCallId: string;
  /** False only while the page is to answer the call. The SDK leaves any other alone. */
  providerExecuted: boolean;
}

export type Source =
  | { type: 'source-url'; sourceId: string; url: string; title?: string }
  | { type: 'source-document'; sourceId: string; mediaType: string; title: string };

export type Chunk =
  | Source
  | { type: 'start'; messageId: string }
  | { type: 'start-step' | 'finish-step' }
  | { type: 'text-start' | 'reasoning-start'; id: string; providerMetadata?: object }
  | { type: 'text-delta' | 'reasoning-delta'; id: string; delta: string }
  | { type: 'text-end' | 'reasoning-end'; id: string }
  | (Call & { type: 'tool-input-available'; toolName: string; input: unknown })
  | (Call & { type: 'tool-output-available'; output: unknown; preliminary?: true })
  | (Call & { type: 'tool-output-error'; errorText: string })
  | { type: 'tool-output-denied'; toolCallId: string }
  | { type: 'tool-approval-request'; toolCallId: string; approvalId: string }
  | { type: 'data-spend'; id: string; data: SpendData }
  | { type: 'data-stop'; id: string; data: StopData }
  | { type: 'data-outcome'; id: string; data: OutcomeData }
  | { type: 'data-waiting'; data: WaitingData; transient: true }
  | { type: 'data-restart'; data: object; transient: true }
  | { type: 'error'; errorText: string }
  | { type: 'finish'; finishReason: 'stop' | 'tool-calls' | 'error' | 'other' };

export type Part = { type: string } & Record<string, unknown>;

export interface UiMessage {
  id: string;
  role: string;
  parts: Part[];
}

/** Adds a chunk to a message's parts, as the SDK does in the browser. */
export function addTo(parts: Part[], chunk: Chunk): void {
  const change = (toolCallId: string, fields: object) => {
    const part = parts.findLast((each) => each.toolCallId === toolCallId);
    return part && Object.assign(part, { preliminary: undefined, output: undefined }, fields);
  };
  const kind = chunk.type.startsWith('reasoning') ? 'reasoning' : 'text';
  const text = () => parts.findLast(({ type }) => type === kind)!;
  switch (chunk.type) {
    case 'start-step':
      return void parts.push({ type: 'step-start' });
    case 'text-start':
    case 'reasoning-start':
      return void parts.push({ type: kind, text: '', providerMetadata: chunk.providerMetadata });
    case 'text-delta':
    case 'reasoning-delta':
      return void (text().text = String(text().text) + chunk.delta);
    case 'text-end':
    case 'reasoning-end':
      return void (text().state = 'done');
    case 'tool-input-available': {
      const { toolName, ...fields } = chunk;
      const part = { ...fields, type: `tool-${toolName}`, state: 'input-available' };
      return void (change(chunk.toolCallId, part) ?? parts.push(part));
    }
    case 'tool-approval-request':
      return void change(chunk.toolCallId, {
        state: 'approval-requested',
        approval: { id: chunk.approvalId },
      });
    case 'tool-output-denied': {
      const part = change(chunk.toolCallId, { state: 'output-denied' });
      // In the browser, the page's own decision has said this. The SDK's validator asks for it.
      return void (part && (part.approval = { ...(part.approval as object), approved: false }));
    }
    case 'tool-output-available':
    case 'tool-output-error': {
      const { type, ...fields } = chunk;
      return void change(chunk.toolCallId, { ...fields, state: type.replace('tool-', '') });
    }
    case 'data-outcome':
    case 'source-url':
    case 'source-document':
    case 'data-spend':
    case 'data-stop':
      return void parts.push(chunk);
    default:
  }
}

/** Proxies close a connection that is silent for long, as it is while a tool works. */
const KEEP_ALIVE_MS = 15_000;

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-store, no-transform',
  'x-accel-buffering': 'no',
  'x-vercel-ai-ui-message-stream': 'v1',
};

const frame = (chunk: object) => `data: ${JSON.stringify(chunk)}\n\n`;

/** A browser that leaves ends the reading, and nothing else. */
export function eventStream(
  read: (signal: AbortSignal) => AsyncGenerator<{ type: string }[]>,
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
