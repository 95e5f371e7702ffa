import type Anthropic from '@anthropic-ai/sdk';

export type ModelRequest = Anthropic.MessageCreateParams;

/** One scripted response. */
export interface ScriptedReply {
  text?: string;
  /** Sent as a signed thinking block, which must come back unchanged. */
  thinking?: string;
  calls?: { name: string; input?: unknown }[];
  /** Blocks to send as they are, after the thinking. */
  content?: object[];
  /** Default `tool_use` with calls, else `end_turn`. A reply longer than `max_tokens` is cut off regardless. */
  stopReason?: string;
  stopDetails?: object;
  /** The container of the API's code execution. */
  container?: { id: string; expires_at: string };
  /** Default: one for every four bytes. */
  outputTokens?: number;
  /** Reported and billed over the computed usage. With `null`, none is reported. */
  usage?: Partial<Anthropic.Usage> | null;
  /** The model that the reply names. Default: the one asked for. */
  model?: string;

  /** Answer with an HTTP error, which is free. */
  error?: {
    status: number;
    type?: string;
    message?: string;
    code?: string;
    headers?: Record<string, string>;
  };
  /** In a message batch: the request expires, which is free. */
  expired?: boolean;
  /** Bill the whole reply and then break it off, after its content, in this way. */
  fault?: 'drop' | 'close' | 'stall' | 'overloaded' | 'garbled' | 'gateway';
  /** Send only pings for this long before the content. */
  delayMs?: number;
  /** Pause between pieces of text. */
  chunkMs?: number;
}

export interface Cue {
  /** In the shape of the Messages API, whatever format it came in. */
  request: ModelRequest;
  /** 1 more than the assistant messages in the request, so it is the same for a retry. */
  turn: number;
  /** Counts every valid request, from 1. */
  call: number;
}

/** A list plays one entry for each request, and its last for ever. Text alone is an answer. */
export type Script =
  (ScriptedReply | string)[] | ((cue: Cue) => ScriptedReply | string | Promise<ScriptedReply | string>);

export async function play(script: Script, cue: Cue): Promise<ScriptedReply> {
  const entry = Array.isArray(script) ? script[Math.min(cue.call, script.length) - 1] : await script(cue);
  return typeof entry === 'string' ? { text: entry } : (entry ?? {});
}
