// What OpenAI's two formats share: errors, files, and the rules for tools and schemas.
import { isRecord } from '../../../core/json';
import type { Block } from '../../../core/transcript/messages';
import type { InputSchema } from '../../../core/transcript/types';
import type { ScriptedError } from '../respond';
import type { ModelRequest } from '../script';
import { fileBlock, isTooLong } from './format';

export interface FunctionTool {
  name: string;
  description?: string;
  parameters?: InputSchema;
  strict?: boolean | null;
}

export interface JsonFormat {
  schema?: Record<string, unknown>;
  strict?: boolean;
}

export const MOST_OUTPUT_TOKENS = 128_000;

const CODES: Record<number, string> = {
  401: 'invalid_api_key',
  402: 'insufficient_quota',
  404: 'model_not_found',
  429: 'rate_limit_exceeded',
  529: 'server_is_overloaded',
};

export function openaiError(error: ScriptedError) {
  const code = error.code ?? (isTooLong(error) ? 'context_length_exceeded' : CODES[error.status]) ?? null;
  const usualType = error.status >= 500 ? 'server_error' : 'invalid_request_error';
  const type = error.type ?? (error.status === 402 ? code : usualType);
  const message = isTooLong(error)
    ? 'Your input exceeds the context window of this model. Please adjust your input and try again.'
    : (error.message ?? `Scripted ${code ?? type}`);
  const status = { 402: 429, 529: 503 }[error.status] ?? error.status;
  return { status, body: { error: { message, type, param: null, code } } };
}

/** `url` may be a data URL. Any other is taken to be of the `usualType`. */
export function fileAt(url: string, usualType: string): Block {
  const [head, mediaType] = /^data:([^;]+);base64,/.exec(url) ?? [];
  return head ? fileBlock(mediaType!, { data: url.slice(head.length) }) : fileBlock(usualType, { url });
}

export function toolsAndFormat(
  tools: FunctionTool[] | undefined,
  choice: unknown,
  format: JsonFormat | undefined,
): Partial<ModelRequest> {
  return {
    tools: tools?.map(({ name, description, parameters = { type: 'object' }, strict }) => ({
      name,
      description,
      input_schema: parameters,
      ...(strict && { strict }),
    })),
    ...(choice === 'none' && { tool_choice: { type: 'none' } }),
    ...(format?.schema && { output_config: { format: { type: 'json_schema', schema: format.schema } } }),
  };
}

export function* schemaProblems(tools: FunctionTool[] = [], format?: JsonFormat): Generator<string> {
  for (const { name, parameters, strict } of tools) {
    if (!/^[\w-]{1,64}$/.test(name)) yield `Invalid function name '${name}': expected ^[a-zA-Z0-9_-]{1,64}$`;
    for (const problem of parameters ? rootProblems(parameters, strict) : [])
      yield `Invalid schema for function '${name}': ${problem}`;
  }
  for (const problem of format?.schema ? rootProblems(format.schema, format.strict) : [])
    yield `Invalid schema for response_format: ${problem}`;
}

function* rootProblems(schema: Record<string, unknown>, strict?: boolean | null): Generator<string> {
  if (schema.type !== 'object' || schema.anyOf || schema.oneOf || schema.allOf)
    yield "schema must have type 'object' and not have 'oneOf', 'anyOf' or 'allOf' at the top level";
  if (strict) yield* strictProblems(schema);
}

function* strictProblems(schema: unknown): Generator<string> {
  if (!isRecord(schema)) return;
  for (const keyword of ['allOf', 'oneOf', 'not', 'if', 'dependentRequired', 'dependentSchemas'])
    if (keyword in schema) yield `'${keyword}' is not permitted`;
  if ([schema.type].flat().includes('object')) {
    if (schema.additionalProperties !== false) yield "'additionalProperties' is required to be false";
    const required = (schema.required ?? []) as string[];
    const missing = Object.keys(schema.properties ?? {}).find((key) => !required.includes(key));
    if (missing) yield `'required' must include every key in properties. Missing '${missing}'`;
  }
  const groups = [schema.properties, schema.$defs, schema.definitions, schema.anyOf, [schema.items]];
  for (const group of groups) for (const inner of Object.values(group ?? {})) yield* strictProblems(inner);
}
