// Gemini's generateContent.
import type { Block } from '../../../core/transcript/messages';
import type { InputSchema } from '../../../core/transcript/types';
import type { ScriptedError } from '../respond';
import {
  compact,
  fileBlock,
  isIntact,
  isTooLong,
  resultBlock,
  seal,
  type Answer,
  type Format,
} from './format';

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  fileData?: { mimeType: string; fileUri: string };
  functionCall?: { id?: string; name: string; args?: unknown };
  functionResponse?: { id?: string; name: string; response: { content?: unknown }; parts?: Part[] };
}

interface Declaration {
  name: string;
  description?: string;
  parameters?: InputSchema;
  parametersJsonSchema?: InputSchema;
}

type Schema = Record<string, unknown>;

interface Body {
  contents: { role?: 'user' | 'model'; parts: Part[] }[];
  systemInstruction?: { parts: Part[] };
  tools?: { functionDeclarations?: Declaration[] }[];
  toolConfig?: { functionCallingConfig?: { mode?: string } };
  generationConfig?: {
    maxOutputTokens?: number;
    responseMimeType?: string;
    responseSchema?: Schema;
    responseJsonSchema?: Schema;
  };
}

const PATH = /\/models\/([^/:]+):(streamG|g)enerateContent$/;
/** What Google lets stand in for the signature of a call that another model made. */
const UNSIGNED = 'skip_thought_signature_validator';

const STATUSES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  402: 'RESOURCE_EXHAUSTED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  413: 'INVALID_ARGUMENT',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
  504: 'DEADLINE_EXCEEDED',
};

function error(scripted: ScriptedError) {
  const code = scripted.status === 529 ? 503 : scripted.status;
  const status = scripted.type ?? STATUSES[code] ?? 'INTERNAL';
  const [tokens = 0, most = 0] = scripted.message?.match(/\d+/g) ?? [];
  const message = isTooLong(scripted)
    ? `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${most}).`
    : (scripted.message ?? `Scripted ${status}`);
  const wait = scripted.headers?.['retry-after'];
  const details = code === 429 && [
    {
      '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
      violations: [{ quotaId: scripted.code ?? 'GenerateRequestsPerMinutePerProjectPerModel' }],
    },
    ...(wait ? [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${wait}s` }] : []),
  ];
  return { status: code, body: { error: { code, message, status, ...(details && { details }) } } };
}

function blocksIn(parts: Part[]): Block[] {
  // Without ids, calls and responses are paired by their order.
  let [calls, responses] = [0, 0];
  const blockOf = (part: Part): Block => {
    const { text = '', inlineData, fileData, functionCall: call, functionResponse: result } = part;
    if (inlineData) return fileBlock(inlineData.mimeType, { data: inlineData.data });
    if (fileData) return fileBlock(fileData.mimeType, { url: fileData.fileUri });
    if (call)
      return { type: 'tool_use', id: call.id ?? `${calls++}`, name: call.name, input: call.args ?? {} };
    if (!result)
      return part.thought ? { type: 'thinking', thinking: text, signature: '' } : { type: 'text', text };
    const { content } = result.response;
    const said = { text: typeof content === 'string' ? content : JSON.stringify(result.response) };
    return resultBlock(result.id ?? `${responses++}`, blocksIn([said, ...(result.parts ?? [])]));
  };
  const blocks = parts.map(blockOf);
  const signature = parts.find((part) => part.thoughtSignature)?.thoughtSignature;
  if (signature === undefined) return blocks;
  const thinking = blocks.map((block) => (block.type === 'thinking' ? block.thinking : '')).join('');
  return [{ type: 'thinking', thinking, signature }, ...blocks.filter(({ type }) => type !== 'thinking')];
}

const declarationsOf = ({ tools = [] }: Body) => tools.flatMap((tool) => tool.functionDeclarations ?? []);

/** The first call is signed. A reply without calls has its signature on an empty part at the end. */
function partsOf(
  { thinking, text, calls, ending, reasoningTokens }: Answer,
  split: (text: string) => string[],
) {
  const called: Part[] = (ending === 'whole' ? calls : []).map(({ name, input }, at) => ({
    functionCall: { name, args: input },
    ...(at === 0 && { thoughtSignature: seal(reasoningTokens, 'google', name) }),
  }));
  const isSigned = called.length === 0 && thinking !== undefined;
  return {
    said: [
      ...(thinking ? [[{ text: thinking, thought: true }]] : []),
      ...(text ? split(text) : []).map((piece) => [{ text: piece }]),
      ...(called.length > 0 ? [called] : []),
    ],
    last: { text: '', ...(isSigned && { thoughtSignature: seal(reasoningTokens, 'google', '') }) },
  };
}

function chunkOf({ n, model, ending, usage, reasoningTokens }: Answer, parts: Part[], isLast: boolean) {
  const finishReason = { whole: 'STOP', cut: 'MAX_TOKENS', refused: 'SAFETY' }[ending];
  // As on the real API, the counts of earlier chunks are too low.
  const early = usage && { promptTokenCount: usage.input >> 1, totalTokenCount: usage.input >> 1 };
  const final = usage && {
    promptTokenCount: usage.input,
    cachedContentTokenCount: usage.read || undefined,
    candidatesTokenCount: usage.output - reasoningTokens,
    thoughtsTokenCount: reasoningTokens || undefined,
    totalTokenCount: usage.input + usage.output,
  };
  return {
    candidates: [{ index: 0, content: { role: 'model', parts }, ...(isLast && { finishReason }) }],
    usageMetadata: isLast ? final : early,
    modelVersion: model,
    responseId: `response_${n}`,
  };
}

export const gemini: Format<Body> = {
  name: 'gemini',
  path: PATH,
  billsCacheWrites: false,
  error,
  frame: (event) => `data: ${JSON.stringify(event)}\r\n\r\n`,

  read(body, path) {
    const [, model, verb] = PATH.exec(path)!;
    const { maxOutputTokens = 65_536, responseSchema, responseJsonSchema } = body.generationConfig ?? {};
    const schema = responseJsonSchema ?? responseSchema;
    const tools = declarationsOf(body).map(({ name, description, parameters, parametersJsonSchema }) => ({
      name,
      description,
      input_schema: parametersJsonSchema ?? parameters ?? { type: 'object' },
    }));
    return {
      model: model!,
      max_tokens: maxOutputTokens,
      system: body.systemInstruction?.parts.map(({ text }) => text).join('\n\n'),
      messages: body.contents.map(({ role, parts }) =>
        role === 'model'
          ? { role: 'assistant', content: blocksIn(parts) }
          : { role: 'user', content: compact(blocksIn(parts)) },
      ),
      ...(tools.length > 0 && { tools }),
      ...(body.toolConfig?.functionCallingConfig?.mode === 'NONE' && { tool_choice: { type: 'none' } }),
      ...(schema && { output_config: { format: { type: 'json_schema', schema } } }),
      stream: verb === 'streamG',
    };
  },

  *problems(body, { model, max_tokens }) {
    const isBefore3 = /^gemini-[12]\./.test(model);
    const declared = declarationsOf(body);
    if (!Number.isInteger(max_tokens) || max_tokens < 1) yield 'max_output_tokens must be positive';
    if (declared.length > 512) yield 'At most 512 function declarations can be specified';
    for (const { name } of declared)
      if (!/^[a-z_][\w.:-]{0,127}$/i.test(name))
        yield `Invalid function name ${name}. Must start with a letter or an underscore`;
    if (isBefore3 && declared.length > 0 && body.generationConfig?.responseMimeType === 'application/json')
      yield "Function calling with a response mime type: 'application/json' is unsupported";
    const turnAt = body.contents.findLastIndex(
      ({ role, parts }) => role !== 'model' && !parts.some((part) => part.functionResponse),
    );
    for (const [at, { parts }] of body.contents.entries()) {
      if (parts.length === 0) yield `contents[${at}].parts: contents.parts must not be empty`;
      const first = parts.find((part) => part.functionCall);
      if (first && at === 0) yield 'A function call turn must come after a user turn';
      if (first && !first.thoughtSignature && at > turnAt && !isBefore3)
        yield 'Function call is missing a thought_signature in functionCall parts';
      for (const { thoughtSignature: sent = UNSIGNED, functionCall } of parts)
        if (sent !== UNSIGNED && !isIntact(sent, 'google', functionCall?.name ?? ''))
          yield 'Corrupted thought signature';
    }
  },

  whole(answer) {
    const { said, last } = partsOf(answer, (text) => [text]);
    return chunkOf(answer, [...said.flat(), last], true);
  },

  events(answer, _body, split) {
    const { said, last } = partsOf(answer, split);
    return {
      start: [],
      content: said.map((parts) => chunkOf(answer, parts, false)),
      end: [chunkOf(answer, [last], true)],
      failure: error({ status: 529 }).body,
    };
  },
};
