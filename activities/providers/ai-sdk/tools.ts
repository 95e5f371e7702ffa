// Tools, their names and their schemas, in the form that every maker takes.
import { UsageError } from '../../../src/core/errors';
import { hash } from '../../../src/core/ids';
import { isRecord } from '../../../src/core/json';
import type { RequestBody } from '../../../src/core/model/request';
import { isDeferred, referencesIn } from '../../../src/core/transcript/tool-references';
import type { FunctionTool } from './specification';
import type { Target } from './target';

/** OpenAI takes 64 characters, and Gemini only a letter or `_` at the start. */
export const sentName = (name: string): string =>
  /^[a-z_][\w-]{0,63}$/i.test(name)
    ? name
    : `_${name.replace(/[^\w-]/g, '_').slice(0, 54)}_${hash(name).slice(0, 8)}`;

export const ownName = ({ tools = [] }: RequestBody, sent: string): string =>
  tools.find(({ name }) => name && sentName(name) === sent)?.name ?? sent;

/** Only Anthropic's API expands a reference, so a deferred tool joins the list once a search has found it. */
export function toolsOf({ tools = [], messages }: RequestBody, { adapter, model }: Target): FunctionTool[] {
  const found = [...new Set(referencesIn(messages))].flatMap((name) =>
    tools.filter((tool) => tool.name === name && isDeferred(tool)),
  );
  return [...tools.filter((tool) => !isDeferred(tool)), ...found].map((tool) => {
    if (!('input_schema' in tool)) {
      throw new UsageError(
        `${model.modelId} cannot use "${tool.name ?? tool.type}", a tool that only Claude knows: remove it.`,
      );
    }
    const inputSchema = { properties: {}, ...withItems(tool.input_schema) };
    // Unless it is told not to, the Responses API makes every optional field a required one.
    const strict = tool.strict && isStrict(inputSchema) ? true : adapter === 'openai' ? false : undefined;
    return {
      type: 'function',
      name: sentName(tool.name),
      description: tool.description,
      inputSchema,
      strict,
    };
  });
}

type Schema = Record<string, unknown>;

const NAMED_SCHEMAS = ['properties', 'patternProperties', '$defs', 'definitions'];
const SCHEMAS = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf'];

function schemasIn(schema: Schema): Schema[] {
  const named = NAMED_SCHEMAS.flatMap((keyword): unknown[] => Object.values(schema[keyword] ?? {}));
  const inner = [...named, ...SCHEMAS.flatMap((keyword) => schema[keyword])].filter(isRecord);
  return [schema, ...inner.flatMap(schemasIn)];
}

const hasType = ({ type }: Schema, wanted: string) => [type].flat().includes(wanted);

/** OpenAI and Gemini refuse an array that does not say what it holds. */
export function withItems(given: Schema): Schema {
  const root = structuredClone(given);
  for (const schema of schemasIn(root)) if (hasType(schema, 'array')) schema.items ??= {};
  return root;
}

const NOT_STRICT = ['allOf', 'oneOf', 'not', 'prefixItems', 'patternProperties'];
const TYPING = ['type', '$ref', 'anyOf'];

/** Whether OpenAI can enforce a schema. Where it cannot, the runner's own check of the value still holds. */
export const isStrict = (root: Schema): boolean =>
  schemasIn(root).every((schema) => {
    if (NOT_STRICT.some((keyword) => keyword in schema) || schema.format === 'uri') return false;
    if (!TYPING.some((keyword) => keyword in schema) || ('$ref' in schema && 'description' in schema))
      return false;
    const required = (schema.required ?? []) as string[];
    const isAllRequired = Object.keys(schema.properties ?? {}).every((name) => required.includes(name));
    return !hasType(schema, 'object') || (schema.additionalProperties === false && isAllRequired);
  });
