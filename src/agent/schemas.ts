// The one path from a zod schema, or a JSON Schema of any draft, to what the API accepts.
import { z } from 'zod';
import { messageOf, UsageError } from '../core/errors';
import type { InputSchema } from '../core/transcript/types';
import { complexityProblem } from './json-schema/complexity';
import { fromZod } from './json-schema/from-zod';
import { allowsAll, type Keywords } from './json-schema/keywords';
import { modernize } from './json-schema/modernize';
import { strictSubset } from './json-schema/strict';
import { oneObject, withLegalKeys, withUsedDefs } from './json-schema/top-level';

type JsonSchema = InputSchema;

/** Parses a model's JSON, or throws what the model needs to know to mend it. */
export async function check(schema: z.ZodType, input: unknown): Promise<unknown> {
  const parsed = await schema.safeParseAsync(input);
  if (parsed.success) return parsed.data;
  throw new Error(z.prettifyError(parsed.error));
}

/** An answer travels as JSON, so only a tool can be given a bigint. */
export function jsonSchemaOf(schema: z.ZodType, subject: string, { bigints = true } = {}): Keywords {
  let json;
  try {
    json = fromZod(schema, { bigints });
  } catch (error) {
    throw new UsageError(`${subject} must be something that a model can write as JSON. ${messageOf(error)}.`);
  }
  if (allowsAll(json)) throw notAnObject(subject);
  return json;
}

/** What a tool is offered with. `renamed` maps property names that had to be made legal back to the tool's own. */
export function inputSchema(
  source: object,
  subject: string,
  strict = false,
): { schema: JsonSchema; renamed: Record<string, string> } {
  const { schema, renamed } = withLegalKeys(objectOf(source, subject, strict));
  const offered = strict
    ? enforceable(schema, `${subject} cannot be strict`, ', or take off strict: true')
    : schema;
  return { schema: offered as JsonSchema, renamed };
}

/** The API always enforces the format of an answer. */
export function outputSchema(schema: z.ZodType, subject: string): JsonSchema {
  const object = objectOf(jsonSchemaOf(schema, subject, { bigints: false }), subject, true);
  return enforceable(object, `${subject} cannot be enforced by the API`) as JsonSchema;
}

/** Refuses strict tools and an output that are too much for one of the models when taken together. */
export function checkComplexity(
  models: string[],
  tools: { definition: { strict?: boolean; input_schema?: object; name: string } }[],
  output: object | undefined,
  subject: string,
): void {
  const strict = tools.map(({ definition }) => definition.strict && definition.input_schema);
  const schemas = [...strict, output].flatMap((schema) => schema || []);
  const problem = models.map((model) => complexityProblem(model, schemas)).find(Boolean);
  if (!problem) return;
  throw new UsageError(
    `${subject}: its strict tools and output have ${problem}. Simplify them, or keep strict for the tools that need it.`,
  );
}

function objectOf(source: object, subject: string, strict: boolean): Keywords {
  const object = oneObject(modernize(source), strict);
  if (object) return withUsedDefs(object);
  throw notAnObject(subject);
}

const notAnObject = (subject: string) =>
  new UsageError(`${subject} must be an object, such as z.object({ query: z.string() }).`);

function enforceable(schema: Keywords, refusal: string, otherFix = ''): Keywords {
  try {
    return strictSubset(schema);
  } catch (error) {
    throw new UsageError(`${refusal}: ${messageOf(error)}${otherFix}.`);
  }
}
