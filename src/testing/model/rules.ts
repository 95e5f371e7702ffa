// What the real API rejects with a 400.
import type Anthropic from '@anthropic-ai/sdk';
import { complexityProblem } from '../../agent/json-schema/complexity';
import type { Keywords } from '../../agent/json-schema/keywords';
import { blocksOf, callsOf, isSpacer, textOf, type Block } from '../../core/transcript/messages';
import { marksIn } from './cache';
import { deferralProblems } from './deferred';
import { mediaProblems } from './media';
import { signature, type Prefix } from './prompt';
import { schemaProblems } from './schema-rules';
import type { ModelRequest } from './script';

type Message = Anthropic.MessageParam;

const RUN_BY_CLIENT = /^(memory|bash|text_editor)_/;

export function shapeProblem(request: ModelRequest, counting: boolean): string | undefined {
  const { model, max_tokens, messages } = request;
  if (typeof model !== 'string') return 'model: Field required';
  if (!counting && !(Number.isInteger(max_tokens) && max_tokens >= 1 && max_tokens <= 128_000))
    return 'max_tokens: must be from 1 to 128000';
  if (!Array.isArray(messages) || messages.length === 0) return 'messages: at least one message is required';
  if (counting && request.tools?.some((tool) => !('input_schema' in tool || RUN_BY_CLIENT.test(tool.type))))
    return 'Server tools cannot be counted';
  return messages.length > 100_000 ? 'messages: at most 100000 are allowed' : undefined;
}

export function* problems(request: ModelRequest, prefixes: Prefix[], paused: Set<string>): Generator<string> {
  for (const name of ['temperature', 'top_p', 'top_k']) if (name in request) yield `${name} is not supported`;
  if (request.thinking && request.thinking.type !== 'adaptive')
    yield `thinking.type.${request.thinking.type} is not supported`;
  if (request.tool_choice?.type === 'any' || request.tool_choice?.type === 'tool')
    yield 'tool_choice: forced tool use is not supported';
  // JSON.stringify escapes a surrogate only when it is alone.
  const json = JSON.stringify(request);
  if (json.includes('\\ud') && /(?<!\\)(\\\\)*\\ud[89a-f]/.test(json))
    yield 'The request body is not valid JSON: lone surrogate';
  if ((json.match(/"cache_control":\{/g)?.length ?? 0) > 4)
    yield 'A maximum of 4 blocks with cache_control may be provided';
  if (/5m.*1h/.test(String(marksIn(request, prefixes).map(({ ttl }) => ttl))))
    yield "cache_control: a ttl='1h' block must not come after a ttl='5m' block";
  if (request.system && blocksOf(request.system).some(isBlank))
    yield 'system: text content blocks must contain non-whitespace text';
  yield* toolProblems(request);
  yield* deferralProblems(request);
  for (const at of request.messages.keys()) yield* messageProblems(request.messages, at);
  yield* openServerCallProblems(prefixes, request.messages);
  if (request.messages.at(-1)?.role === 'assistant' && !paused.has(prefixes.at(-1)!.hash))
    yield 'This model does not support assistant message prefill';
  yield* mediaProblems(
    prefixes.flatMap(({ block }) =>
      block?.type === 'tool_result' ? blocksOf(block.content) : (block ?? []),
    ),
  );
  for (const [at, { block }] of prefixes.entries()) {
    if (block?.type === 'thinking' && block.signature !== signature(prefixes[at - 1]!, block.thinking)) {
      yield 'Invalid `signature` in `thinking` block: the block or something before it has changed';
    }
  }
}

function* openServerCallProblems(prefixes: Prefix[], messages: Message[]): Generator<string> {
  if (!prefixes.some(({ block }) => block?.type === 'server_tool_use')) return;
  const open = new Set<string>();
  for (const { role, content } of messages) {
    for (const block of blocksOf(content)) {
      if (block.type === 'server_tool_use') open.add(block.id);
      else if ('tool_use_id' in block) open.delete(block.tool_use_id);
      else if (role === 'user' && open.size > 0)
        yield 'User text cannot follow a `server_tool_use` that has no result';
    }
  }
}

const isBlank = (block: Block) => block.type === 'text' && block.text.trim() === '';

function* toolProblems({ model, tools = [], output_config }: ModelRequest): Generator<string> {
  const custom = tools.filter((tool) => 'input_schema' in tool);
  if (new Set(custom.map(({ name }) => name)).size < custom.length) yield 'tools: Tool names must be unique';
  if (custom.filter(({ strict }) => strict).length > 20) yield 'Too many strict tools. The maximum is 20';
  for (const { name, input_schema: schema, strict } of custom) {
    if (!/^[\w-]{1,128}$/.test(name)) yield `tools: the name ${name} should match ^[a-zA-Z0-9_-]{1,128}$`;
    if (schema.type !== 'object') yield `tools.${name}.input_schema.type: Input should be 'object'`;
    if (schema.anyOf || schema.oneOf || schema.allOf)
      yield `tools.${name}.input_schema does not support oneOf, allOf, or anyOf at the top level`;
    if (Object.keys(schema.properties ?? {}).some((key) => !/^[\w.-]{1,64}$/.test(key)))
      yield `tools.${name}: property keys should match ^[a-zA-Z0-9_.-]{1,64}$`;
    for (const problem of schemaProblems(schema as Keywords, strict))
      yield `tools.${name}.input_schema: ${problem}`;
  }
  const format = output_config?.format?.schema;
  for (const problem of format ? schemaProblems(format, true) : [])
    yield `output_config.format.schema: ${problem}`;
  const enforced = custom.filter(({ strict }) => strict).map(({ input_schema }) => input_schema);
  const tooMuch = complexityProblem(model, [...enforced, format ?? {}]);
  if (tooMuch) yield `Schemas contain ${tooMuch}`;
}

function* messageProblems(messages: Message[], at: number): Generator<string> {
  const { role, content } = messages[at]!;
  const blocks = blocksOf(content);
  const where = `messages.${at}`;
  if (role === 'system' && messages[at - 1]?.role !== 'user')
    yield `${where}: a system message must follow a user turn`;
  if (blocks.length === 0) yield `${where}: all messages must have non-empty content`;
  if (blocks.some((block, n) => isBlank(block) && !(textOf([block]) && isSpacer(block, n, blocks))))
    yield `${where}: text content blocks must contain non-whitespace text`;
  if (role === 'assistant' && blocks.some(({ type }) => type === 'document'))
    yield `${where}: an assistant turn cannot hold a document`;
  if (role === 'user' && blocks.some((block) => block.type === 'text' && block.citations))
    yield `${where}: user text cannot have citations`;

  const results = blocks.filter((block) => block.type === 'tool_result');
  const asked = callsOf(messages[at - 1]?.content ?? []).map(({ id }) => id);
  if (String(results.map((result) => result.tool_use_id).sort()) !== String(asked.sort())) {
    yield `${where}: each \`tool_use\` needs exactly one \`tool_result\` in the next message, and no other may be there`;
  }
  if (at === messages.length - 1 && callsOf(content).length > 0)
    yield `${where}: \`tool_use\` blocks have no results`;
  if (blocks.slice(0, results.length).some(({ type }) => type !== 'tool_result'))
    yield `${where}: tool results must come first`;
  for (const result of results) {
    if (result.status && result.is_error !== undefined) yield `${where}: status and is_error are exclusive`;
    if (Array.isArray(result.content) && blocksOf(result.content).some(isBlank))
      yield `${where}: text content blocks must be non-empty`;
  }
}
