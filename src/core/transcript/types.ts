// Messages and tools as they are stored, and as `Content` and `export` show them. A provider adapts to these.
// Users mix them with the types of Anthropic's SDK, which test/types/sdk.cts checks.
import type { ErrorClass, ErrorOutcome, ResultCode } from '../tools/error-classes';

/** What one maker defines, and loopfuse passes on unread. `unknown` would not fit the types of that maker's SDK. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Opaque = any;

export interface CacheMark {
  type: 'ephemeral';
  ttl?: '5m' | '1h';
}

interface Markable {
  cache_control?: CacheMark | null;
}

export interface TextBlock extends Markable {
  type: 'text';
  text: string;
  citations?: Opaque[] | null;
}

export type ImageType = 'image/jpeg' | 'image/png' | 'image/gif' | 'image/webp';

type Source<MediaType> =
  | { type: 'base64'; media_type: MediaType; data: string }
  | { type: 'url'; url: string }
  | { type: 'file'; file_id: string };

export interface ImageBlock extends Markable {
  type: 'image';
  source: Source<ImageType>;
  transformations?: Opaque;
}

export interface DocumentBlock extends Markable {
  type: 'document';
  source:
    | Source<'application/pdf'>
    | { type: 'text'; media_type: 'text/plain'; data: string }
    | { type: 'content'; content: string | (TextBlock | ImageBlock)[] };
  title?: string | null;
  context?: string | null;
  citations?: { enabled?: boolean } | null;
}

interface Call extends Markable {
  id: string;
  input: unknown;
}

export interface ToolReference extends Markable {
  type: 'tool_reference';
  tool_name: string;
}

type SearchResult = { type: 'search_result'; content: TextBlock[]; source: string; title: string };
type BrowserState = { type: 'browser_state'; tabs: Opaque[] };

export interface ResultBlock extends Markable {
  type: 'tool_result';
  tool_use_id: string;
  content?: string | (TextBlock | ImageBlock | DocumentBlock | ToolReference | SearchResult | BrowserState)[];
  is_error?: boolean;
  /** Of a call that the provider lets run in the background. */
  status?: 'running' | 'completed' | 'failed';
}

type ServerTool = 'web_search' | 'code_execution' | 'bash_code_execution' | 'text_editor_code_execution';

/** What the provider's own tools leave in a transcript. */
type ServerBlock =
  | (Call & {
      type: 'server_tool_use';
      name: ServerTool | 'web_fetch' | `tool_search_tool_${'regex' | 'bm25'}`;
    })
  | { type: `${ServerTool | 'tool_search'}_tool_result`; tool_use_id: string; content: Opaque }
  | {
      type: 'web_fetch_tool_result';
      tool_use_id: string;
      content:
        | { type: 'web_fetch_result'; url: string; content: DocumentBlock }
        | { type: 'web_fetch_tool_result_error'; error_code: Opaque };
    }
  | { type: 'container_upload'; file_id: string };

export type Block =
  | TextBlock
  | ImageBlock
  | DocumentBlock
  | SearchResult
  | { type: 'thinking'; thinking: string; signature: string }
  | { type: 'redacted_thinking'; data: string }
  | (Call & { type: 'tool_use'; name: string })
  | ResultBlock
  | ServerBlock;

export interface Message {
  role: 'user' | 'assistant';
  content: string | Block[];
  facts?: MessageFacts;
}

export interface InputSchema {
  type: 'object';
  properties?: unknown;
  required?: string[] | null;
  [keyword: string]: unknown;
}

interface ToolOptions extends Markable {
  defer_loading?: boolean;
  strict?: boolean;
}

/** A tool that is described to the model by a schema. */
export interface SchemaTool extends ToolOptions {
  type?: 'custom' | null;
  name: string;
  description?: string;
  input_schema: InputSchema;
  input_examples?: Record<string, unknown>[];
}

/** A tool that the provider knows by its type. */
export interface BuiltInTool extends ToolOptions {
  type: Opaque;
  name?: string;
}

export type ToolDefinition = SchemaTool | BuiltInTool;

export interface OutputFormat {
  type: 'json_schema';
  schema: Record<string, unknown>;
}

export type Effort = 'low' | 'medium' | 'high' | 'xhigh' | 'max';

/** What the runner knows of a message that it has built. No provider is sent this. */
export type MessageFacts =
  | { author: 'person'; isRepeated?: true; isQuoted?: true }
  /** With `repeats`, the messages that follow were said before. With `carries`, tools attached the files. */
  | { author: 'runner'; note?: 'repeats' | 'carries' }
  | { author: 'tool'; results: ResultFacts[] };

export interface ResultFacts {
  status: 'ok' | 'no_results' | 'error';
  errorClass?: ErrorClass;
  code?: ResultCode;
  outcome?: ErrorOutcome;
  advice?: string;
  /** Where the result's own text starts and ends in its block. */
  at: [number, number];
  notes?: string[];
}
