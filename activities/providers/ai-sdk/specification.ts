// The part of the AI SDK's model interface that loopfuse uses. Its packages are the user's, so none is imported.

/** By the name of the adapter that reads or wrote them. */
export type Options = Record<string, Record<string, unknown> | undefined>;

/** A language model of specification v3 or v4. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

export type Part = { providerOptions?: Options } & (
  | { type: 'text' | 'reasoning'; text: string }
  | { type: 'file'; mediaType: string; filename?: string; data: unknown }
  | { type: 'tool-call'; toolCallId: string; toolName: string; input: unknown }
  | {
      type: 'tool-result';
      toolCallId: string;
      toolName: string;
      output: { type: 'text' | 'error-text'; value: string };
    }
);

export type PromptMessage =
  | { role: 'system'; content: string }
  | { role: 'user' | 'assistant' | 'tool'; content: Part[]; providerOptions?: Options };

export interface FunctionTool {
  type: 'function';
  name: string;
  description?: string;
  inputSchema: object;
  strict?: boolean;
}

export interface CallOptions {
  prompt: PromptMessage[];
  maxOutputTokens: number;
  tools?: FunctionTool[];
  toolChoice?: { type: 'none' };
  responseFormat?: { type: 'json'; schema: object };
  /** Only in v4. */
  reasoning?: string;
  providerOptions: Options;
}

export interface Finish {
  type: 'finish';
  finishReason: { unified: string; raw?: string };
  usage?: {
    inputTokens?: { total?: number; cacheRead?: number; cacheWrite?: number };
    outputTokens?: { total?: number };
  };
}

export type StreamPart = { providerMetadata?: Options } & (
  | { type: `${'text' | 'reasoning'}-${'start' | 'delta' | 'end'}`; id: string; delta?: string }
  | { type: 'tool-input-start' | 'tool-input-delta'; id: string; delta?: string }
  | { type: 'tool-call'; toolCallId: string; toolName: string; input: string; providerExecuted?: boolean }
  | { type: 'raw'; rawValue: unknown }
  | { type: 'error'; error: unknown }
  | Finish
);

export interface Streamed {
  stream: ReadableStream<StreamPart>;
  response?: { headers?: Record<string, string> };
}
