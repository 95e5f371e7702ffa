import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import { UsageError } from '../core/errors';
import type { ToolRules } from '../core/run/rules';
import type { ToolCall } from '../core/tools/calls';
import { retryTable, type Retries } from '../core/tools/retries';
import type { ToolContext } from './define';
import { callback, parse, toolOptions, zodSchema } from './options';
import { check, objectSchema, strictSchema } from './schemas';

/** A tool as a run is told of it. */
export interface Offered {
  definition: Anthropic.Tool;
  rules: ToolRules;
}

/** The one shape in which every kind of tool is called. */
export interface Callable {
  /** Throws when the arguments are invalid. */
  parse(input: unknown): Promise<unknown>;
  needsApproval: (input: unknown) => unknown;
  run(input: unknown, context: ToolContext, call: ToolCall): unknown;
}

export interface OwnTool extends Offered, Callable {
  close?: () => unknown;
}

const ownTool = z.strictObject({
  ...toolOptions,
  description: z.string('must be text that tells the model what the tool does'),
  input: zodSchema,
  run: callback<(input: unknown, context: ToolContext) => unknown>(),
});

const sdkTool = z.object({
  ...toolOptions,
  description: z.string().optional(),
  input_schema: z.looseObject({ type: z.literal('object') }),
  close: callback<() => unknown>().optional(),
  parse: callback<(input: unknown) => unknown>(),
  run: callback<(input: unknown, context: object) => unknown>(),
});

export function compileTool(
  name: string,
  tool: unknown,
  agentRetries: Retries | undefined,
  subject: string,
): OwnTool {
  const where = `${subject}, tool "${name}"`;
  if (!/^[\w-]{1,128}$/.test(name)) {
    throw new UsageError(`${where}: a name must be 1 to 128 letters, digits, dashes or underscores.`);
  }
  const described = (
    given: z.output<typeof ownTool | typeof sdkTool>,
    input_schema: Anthropic.Tool.InputSchema,
  ) => ({
    needsApproval: typeof given.approval === 'function' ? given.approval : () => given.approval,
    definition: {
      name,
      description: given.description?.toWellFormed(),
      ...(given.strict
        ? { strict: true, input_schema: strictSchema(input_schema, `${where}: a strict input`) }
        : { input_schema }),
    },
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
      close: given.close,
      parse: async (input) => {
        await check(schema, input);
        return given.parse(input);
      },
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
