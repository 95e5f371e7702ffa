// OpenAI's Responses API.
import { textOf, type Block } from '../../../core/transcript/messages';
import { isIntact, joined, resultBlock, seal, type Answer, type Format } from './format';
import { fileAt, MOST_OUTPUT_TOKENS, openaiError, schemaProblems, toolsAndFormat } from './openai';
import type { FunctionTool, JsonFormat } from './openai';

type Content =
  string | { type: string; text?: string; image_url?: string; file_data?: string; file_url?: string }[];

type Item =
  | { type?: 'message'; role: 'system' | 'developer' | 'user' | 'assistant'; content: Content }
  | { type: 'reasoning'; id?: string; encrypted_content?: string; summary: { text: string }[] }
  | { type: 'function_call'; call_id: string; name: string; arguments: string }
  | { type: 'function_call_output'; call_id: string; output: Content }
  | { type: 'item_reference'; id: string };

interface Body {
  model: string;
  input: string | Item[];
  instructions?: string;
  tools?: FunctionTool[];
  tool_choice?: unknown;
  text?: { format?: JsonFormat };
  max_output_tokens?: number;
  previous_response_id?: string;
  store?: boolean;
  include?: string[];
  stream?: boolean;
}

const itemsOf = ({ input }: Body): Item[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : input;

const isSystem = (item: Item) => 'role' in item && (item.role === 'system' || item.role === 'developer');

const summaryOf = ({ summary }: { summary: { text: string }[] }) => summary.map(({ text }) => text).join('');

function blocksIn(content: Content): Block[] {
  if (typeof content === 'string') return [{ type: 'text', text: content }];
  return content.map(({ type, text, image_url, file_data, file_url }) => {
    if (type === 'input_image') return fileAt(image_url ?? '', 'image/*');
    if (type === 'input_file') return fileAt(file_data ?? file_url ?? '', 'application/pdf');
    return { type: 'text', text: text! };
  });
}

function messageOf(item: Item): { role: 'user' | 'assistant'; content: Block[] } {
  const said = (...content: Block[]) => ({ role: 'assistant' as const, content });
  switch (item.type) {
    case 'reasoning':
      return said({ type: 'thinking', thinking: summaryOf(item), signature: item.encrypted_content ?? '' });
    case 'function_call':
      return said({ type: 'tool_use', id: item.call_id, name: item.name, input: JSON.parse(item.arguments) });
    case 'function_call_output':
      return { role: 'user', content: [resultBlock(item.call_id, blocksIn(item.output))] };
    case 'item_reference':
      return said();
    default:
      return { role: item.role === 'assistant' ? 'assistant' : 'user', content: blocksIn(item.content) };
  }
}

function outputOf({ n, thinking, text, calls, ending, reasoningTokens }: Answer, { include, store }: Body) {
  const status = ending === 'whole' ? 'completed' : 'incomplete';
  const isEncrypted = store === false || include?.includes('reasoning.encrypted_content');
  return {
    reasoning: thinking !== undefined && {
      type: 'reasoning',
      id: `rs_${n}`,
      summary: thinking ? [{ type: 'summary_text', text: thinking }] : [],
      ...(isEncrypted && { encrypted_content: seal(reasoningTokens, 'openai', thinking) }),
    },
    message: text !== undefined && {
      type: 'message',
      id: `msg_${n}`,
      role: 'assistant',
      status,
      content: [{ type: 'output_text', text, annotations: [] }],
    },
    calls: calls.map(({ name, json }, at) => ({
      type: 'function_call',
      id: `fc_${n}_${at}`,
      call_id: `call_${n}_${at}`,
      name,
      arguments: json,
      status: at === calls.length - 1 ? status : 'completed',
    })),
  };
}

function whole(answer: Answer, body: Body) {
  const { n, model, ending, usage } = answer;
  const { reasoning, message, calls } = outputOf(answer, body);
  const reason = { whole: undefined, cut: 'max_output_tokens', refused: 'content_filter' }[ending];
  return {
    id: `resp_${n}`,
    object: 'response',
    created_at: 0,
    model,
    status: reason ? 'incomplete' : 'completed',
    incomplete_details: reason ? { reason } : null,
    service_tier: 'default',
    output: [reasoning, message, ...calls].filter((item) => item !== false),
    usage: usage && {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.read, cache_write_tokens: usage.written },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: answer.reasoningTokens },
      total_tokens: usage.input + usage.output,
    },
  };
}

export const responses: Format<Body> = {
  name: 'responses',
  path: /\/responses$/,
  billsCacheWrites: true,
  error: openaiError,
  whole,
  frame: (event) => `event: ${(event as { type: string }).type}\ndata: ${JSON.stringify(event)}\n\n`,

  read(body) {
    const items = itemsOf(body);
    const system = items.filter(isSystem).map((item) => textOf(messageOf(item).content));
    return {
      model: body.model,
      max_tokens: body.max_output_tokens ?? MOST_OUTPUT_TOKENS,
      system: [body.instructions ?? [], system].flat().join('\n\n') || undefined,
      messages: joined(items.filter((item) => !isSystem(item)).map(messageOf)),
      ...toolsAndFormat(body.tools, body.tool_choice, body.text?.format),
      stream: body.stream,
    };
  },

  *problems(body, { max_tokens }) {
    if (!Number.isInteger(max_tokens) || max_tokens < 16)
      yield "Invalid 'max_output_tokens': expected an integer of at least 16";
    if (body.previous_response_id) yield `Previous response '${body.previous_response_id}' not found`;
    yield* schemaProblems(body.tools, body.text?.format);
    const items = itemsOf(body);
    for (const [at, item] of items.entries()) {
      if (item.type === 'function_call' && item.call_id.length > 64)
        yield `Invalid 'input[${at}].call_id': expected at most 64 characters`;
      if (item.type === 'item_reference' || (item.type === 'reasoning' && !item.encrypted_content))
        yield `Item with id '${item.id}' not found. The scripted model stores nothing: set store to false`;
      if (item.type !== 'reasoning') continue;
      if (!isIntact(item.encrypted_content ?? '', 'openai', summaryOf(item)))
        yield `The encrypted content for item ${item.id} could not be verified`;
      if (!items[at + 1] || messageOf(items[at + 1]!).role !== 'assistant')
        yield `Item '${item.id}' of type 'reasoning' was provided without its required following item`;
    }
  },

  events(answer, body, split) {
    const response = whole(answer, body);
    const content = response.output.flatMap((item, output_index) => {
      const event = (type: string, data: object) => ({ type: `response.${type}`, output_index, ...data });
      const about = {
        item_id: item.id,
        ...('summary' in item ? { summary_index: 0 } : { content_index: 0 }),
      };
      const deltas = (type: string, text: string) =>
        split(text).map((delta) => event(`${type}.delta`, { ...about, delta }));
      const around = (empty: object, inside: object[]) => [
        event('output_item.added', { item: { ...item, ...empty } }),
        ...inside,
        event('output_item.done', { item }),
      ];
      if ('arguments' in item)
        return around(
          { arguments: '', status: 'in_progress' },
          deltas('function_call_arguments', item.arguments),
        );
      if ('content' in item)
        return around({ content: [], status: 'in_progress' }, deltas('output_text', answer.text!));
      // As on the real API, only the encrypted content of the finished item is good.
      return around(
        { summary: [], encrypted_content: item.encrypted_content && 'unfinished' },
        item.summary.flatMap((part) => [
          event('reasoning_summary_part.added', { ...about, part: { ...part, text: '' } }),
          ...deltas('reasoning_summary_text', part.text),
          event('reasoning_summary_part.done', { ...about, part }),
        ]),
      );
    });
    const begun = { ...response, status: 'in_progress', incomplete_details: null, output: [], usage: null };
    return {
      start: [{ type: 'response.created', response: begun }],
      content,
      end: [{ type: `response.${response.status}`, response }],
      failure: { type: 'error', sequence_number: content.length + 1, ...openaiError({ status: 529 }).body },
    };
  },
};
