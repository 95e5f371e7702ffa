// Chat Completions, as OpenAI and the servers that imitate it speak it.
import { textOf, type Block } from '../../../core/transcript/messages';
import { fingerprint, joined, resultBlock, type Answer, type Format } from './format';
import { fileAt, MOST_OUTPUT_TOKENS, openaiError, schemaProblems, toolsAndFormat } from './openai';
import type { FunctionTool, JsonFormat } from './openai';

interface ChatMessage {
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool';
  content?: string | null | { text?: string; image_url?: { url: string }; file?: { file_data?: string } }[];
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

interface Body {
  model: string;
  messages: ChatMessage[];
  tools?: { function: FunctionTool }[];
  tool_choice?: unknown;
  response_format?: { json_schema?: JsonFormat };
  max_tokens?: number;
  max_completion_tokens?: number;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
}

const isSystem = ({ role }: ChatMessage) => role === 'system' || role === 'developer';

const functionsOf = ({ tools }: Body) => tools?.map((tool) => tool.function);

function blocksIn({ content }: ChatMessage): Block[] {
  if (!Array.isArray(content)) return content ? [{ type: 'text', text: content }] : [];
  return content.map(({ text, image_url, file }) => {
    if (image_url) return fileAt(image_url.url, 'image/*');
    return file ? fileAt(file.file_data ?? '', 'application/pdf') : { type: 'text', text: text! };
  });
}

function messageOf(message: ChatMessage): { role: 'user' | 'assistant'; content: Block[] } {
  const { role, reasoning_content: thinking, tool_calls = [] } = message;
  const blocks = blocksIn(message);
  if (role === 'tool') return { role: 'user', content: [resultBlock(message.tool_call_id!, blocks)] };
  if (role !== 'assistant') return { role: 'user', content: blocks };
  if (thinking) blocks.unshift({ type: 'thinking', thinking, signature: '' });
  for (const { id, function: called } of tool_calls)
    blocks.push({ type: 'tool_use', id, name: called.name, input: JSON.parse(called.arguments) });
  return { role, content: blocks };
}

/** This format has no signatures, so the id of a call vouches for the reasoning that led to it. */
const callsIn = ({ n, calls, thinking }: Answer) =>
  calls.map(({ name, json }, at) => ({
    id: `call_${n}_${at}${thinking ? `_r${fingerprint(thinking)}` : ''}`,
    type: 'function',
    function: { name, arguments: json },
  }));

const finishOf = ({ ending, calls }: Answer) =>
  ({ whole: calls.length > 0 ? 'tool_calls' : 'stop', cut: 'length', refused: 'content_filter' })[ending];

const usageOf = ({ usage, reasoningTokens }: Answer) =>
  usage && {
    prompt_tokens: usage.input,
    prompt_tokens_details: { cached_tokens: usage.read, cache_write_tokens: usage.written },
    completion_tokens: usage.output,
    completion_tokens_details: { reasoning_tokens: reasoningTokens },
    total_tokens: usage.input + usage.output,
  };

const headOf = ({ n, model }: Answer, object: string) => ({ id: `chatcmpl-${n}`, object, created: 0, model });

export const chat: Format<Body> = {
  name: 'chat',
  path: /\/chat\/completions$/,
  billsCacheWrites: true,
  error: openaiError,
  frame: (event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`,

  read: (body) => ({
    model: body.model,
    max_tokens: body.max_completion_tokens ?? body.max_tokens ?? MOST_OUTPUT_TOKENS,
    system: textOf(body.messages.filter(isSystem).flatMap(blocksIn)) || undefined,
    messages: joined(body.messages.filter((message) => !isSystem(message)).map(messageOf)),
    ...toolsAndFormat(functionsOf(body), body.tool_choice, body.response_format?.json_schema),
    stream: body.stream,
  }),

  *problems(body, { max_tokens }) {
    if (!Number.isInteger(max_tokens) || max_tokens < 1 || max_tokens > MOST_OUTPUT_TOKENS)
      yield `Invalid 'max_tokens': expected an integer from 1 to ${MOST_OUTPUT_TOKENS}`;
    if (body.tools && body.tools.length > 128) yield "Invalid 'tools': expected at most 128";
    if (body.tool_choice && !body.tools?.length)
      yield "'tool_choice' is only allowed when 'tools' are specified";
    yield* schemaProblems(functionsOf(body), body.response_format?.json_schema);
    for (const [at, message] of body.messages.entries()) {
      const { role, reasoning_content: thinking, tool_calls = [] } = message;
      if (role !== 'user' && blocksIn(message).some(({ type }) => type !== 'text'))
        yield `Invalid 'messages[${at}]': files are only allowed in messages with role 'user'`;
      for (const { id } of tool_calls) {
        if (id.length > 40) yield `Invalid 'messages[${at}].tool_calls': an id has at most 40 characters`;
        const vouched = /_r([\da-f]{12})$/.exec(id)?.[1];
        if (thinking && vouched && vouched !== fingerprint(thinking))
          yield `Invalid 'messages[${at}].reasoning_content': it has changed`;
      }
    }
  },

  whole(answer) {
    const message = {
      role: 'assistant',
      content: answer.text ?? null,
      reasoning_content: answer.thinking,
      ...(answer.calls.length > 0 && { tool_calls: callsIn(answer) }),
    };
    const choices = [{ index: 0, message, finish_reason: finishOf(answer) }];
    return { ...headOf(answer, 'chat.completion'), choices, usage: usageOf(answer) };
  },

  events(answer, body, split) {
    const head = headOf(answer, 'chat.completion.chunk');
    const chunk = (delta: object, finish_reason: string | null = null) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason }],
    });
    const usage = body.stream_options?.include_usage && usageOf(answer);
    return {
      start: [chunk({ role: 'assistant', content: null })],
      content: [
        ...(answer.thinking ? [chunk({ reasoning_content: answer.thinking })] : []),
        ...(answer.text ? split(answer.text) : []).map((content) => chunk({ content })),
        ...callsIn(answer).flatMap((call, index) => [
          chunk({ tool_calls: [{ index, ...call, function: { ...call.function, arguments: '' } }] }),
          chunk({ tool_calls: [{ index, function: { arguments: call.function.arguments } }] }),
        ]),
      ],
      end: [chunk({}, finishOf(answer)), ...(usage ? [{ ...head, choices: [], usage }] : []), '[DONE]'],
      failure: openaiError({ status: 529 }).body,
    };
  },
};
