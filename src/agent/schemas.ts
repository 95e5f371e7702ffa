import type Anthropic from '@anthropic-ai/sdk';
import { jsonSchemaOutputFormat } from '@anthropic-ai/sdk/helpers/json-schema';
import { z } from 'zod';
import { messageOf, UsageError } from '../core/errors';

type JsonSchema = Anthropic.Tool.InputSchema;

/** Parses a model's JSON, or throws what the model needs to know to mend it. */
export async function check(schema: z.ZodType, input: unknown): Promise<unknown> {
  const parsed = await schema.safeParseAsync(input);
  if (parsed.success) return parsed.data;
  throw new Error(z.prettifyError(parsed.error));
}

export function objectSchema(schema: z.ZodType, subject: string): JsonSchema {
  let json;
  try {
    json = z.toJSONSchema(schema, { io: 'input' });
  } catch (error) {
    throw new UsageError(`${subject} must be something that a model can write as JSON. ${messageOf(error)}.`);
  }
  const { $schema, type, ...rest } = json;
  if (type !== 'object')
    throw new UsageError(`${subject} must be an object, such as z.object({ query: z.string() }).`);
  return { type, ...rest };
}

/** The subset that the API can enforce. Other constraints move into descriptions, and zod still checks them. */
export function strictSchema(schema: JsonSchema, subject: string): JsonSchema {
  try {
    return jsonSchemaOutputFormat(schema as { type: 'object' }).schema as JsonSchema;
  } catch (error) {
    throw new UsageError(`${subject} needs a definite type for every field. ${messageOf(error)}.`);
  }
}
