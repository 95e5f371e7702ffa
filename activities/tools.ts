import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import { messageOf, UsageError } from '../src/core/errors';
import type { ToolCall } from '../src/core/fingerprint';
import { retryTable, type Retries } from '../src/core/retries';
import type { ToolRules } from '../src/core/state';
import type { ToolContext } from '../src/define';
import { callback, parse, toolOptions } from '../src/options';

/** The one shape that every kind of tool is given. */
export interface Runnable {
  definition: Anthropic.Tool;
  rules: ToolRules;
  /** Throws when the arguments are invalid. */
  parse(input: unknown): Promise<unknown>;
  needsApproval: (input: unknown) => unknown;
  run(input: unknown, context: ToolContext, call: ToolCall): unknown;
}

const ownTool = z.strictObject({
  ...toolOptions,
  description: z.string('must be text that tells the model what the tool does'),
  input: z.custom<z.ZodType>(
    (value) => typeof value === 'object' && value !== null && '_zod' in value,
    'must be a zod 4 schema, such as z.object({})',
  ),
  run: callback<(input: unknown, context: ToolContext) => unknown>(),
});

const sdkTool = z.object({
  ...toolOptions,
  description: z.string().optional(),
  input_schema: z.looseObject({ type: z.literal('object') }),
  parse: callback<(input: unknown) => unknown>(),
  run: callback<(input: unknown, context: object) => unknown>(),
});

export function compileTool(
  name: string,
  tool: unknown,
  agentRetries: Retries | undefined,
  subject: string,
): Runnable {
  const where = `${subject}, tool "${name}"`;
  if (!/^[\w-]{1,128}$/.test(name)) {
    throw new UsageError(`${where}: a name must be 1 to 128 letters, digits, dashes or underscores.`);
  }
  const described = (
    given: z.output<typeof ownTool | typeof sdkTool>,
    input_schema: Anthropic.Tool.InputSchema,
  ) => ({
    needsApproval: typeof given.approval === 'function' ? given.approval : () => given.approval,
    definition: { name, description: given.description?.toWellFormed(), input_schema },
    rules: {
      name,
      effect: given.effect,
      timeoutMs: given.timeout,
      retries: retryTable(agentRetries, given.retries),
      poll: given.poll,
      approval: approvalRule(given.approval),
    },
  });

  if (typeof tool === 'object' && tool !== null && 'parse' in tool) {
    const given = parse(sdkTool, tool, where);
    // The SDK's JSON Schema tools do not validate.
    const schema = z.fromJSONSchema(given.input_schema);
    return {
      ...described(given, given.input_schema),
      parse: async (input) => (await check(schema, input), given.parse(input)),
      run: (input, context, call) => {
        const toolUse = { type: 'tool_use', ...call };
        return given.run(input, { ...context, toolUse, toolUseBlock: toolUse });
      },
    };
  }
  const given = parse(ownTool, tool, where);
  return {
    ...described(given, objectSchema(given.input, `${where}: input`)),
    parse: (input) => check(given.input, input),
    run: (input, context) => given.run(input, context),
  };
}

const approvalRule = (approval: unknown): ToolRules['approval'] =>
  approval === true ? 'always' : approval ? 'ask' : undefined;

export async function check(schema: z.ZodType, input: unknown): Promise<unknown> {
  const parsed = await schema.safeParseAsync(input);
  if (parsed.success) return parsed.data;
  throw new Error(z.prettifyError(parsed.error));
}

export function objectSchema(schema: z.ZodType, subject: string): Anthropic.Tool.InputSchema {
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
