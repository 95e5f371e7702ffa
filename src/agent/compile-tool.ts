import { z } from 'zod';
import { UsageError } from '../core/errors';
import { isRecord } from '../core/json';
import type { ToolRules } from '../core/run/rules';
import type { ToolCall } from '../core/tools/calls';
import { retryTable, type Retries } from '../core/tools/retries';
import type { BuiltInTool, SchemaTool } from '../core/transcript/types';
import { ToolFailure, type ToolContext } from './define';
import { withOwnKeys } from './json-schema/top-level';
import { CHECKED_FORMATS, validatorOf } from './json-schema/validate';
import { callback, choicesFor, duration, parse, toolOptions, zodSchema } from './options';
import { check, inputSchema, jsonSchemaOf } from './schemas';
import { shellOf } from './shell-tool';

/** A tool that the API defines and the client runs, such as memory. The model knows its schema. */
type BuiltIn = BuiltInTool & { name: string };

/** A tool as a run is told of it. */
export interface Offered {
  definition: SchemaTool | BuiltIn;
  rules: ToolRules;
  /** Under `toolSearch`, the model has to search for it. */
  defer?: boolean;
}

/** The one shape in which every kind of tool is called. */
export interface Callable {
  /** Throws when the arguments are invalid. May be async. */
  parse(input: unknown): unknown;
  needsApproval: (input: unknown, run: { vars: unknown }) => unknown;
  run(input: unknown, context: ToolContext, call: ToolCall): unknown;
  /** For a search: the tools that its result loads. It goes by the text, which a hook or a stand-in may have given. */
  toolsNamedIn?(text: string): string[];
  /** For the tool that loads skills: the room that its results have, whatever the agent's cap. */
  skillBytes?: number;
}

/** What a tool takes from its agent. */
export interface ToolDefaults {
  retries?: Retries;
  /** How long an external call waits. */
  answerMs?: number;
}

/** For what the workflow carries out itself. A run can only get here if a deploy has changed the kind of a tool. */
export const NO_CODE = (): never => {
  throw new ToolFailure('The tool is no longer available.', {
    errorClass: 'validation',
    nothingHappened: true,
  });
};

export interface OwnTool extends Offered, Callable {
  close?: () => unknown;
  /** Set for the SDK's bash tool. Copies of one tool, as made by spreading it, have the same. */
  shell?: object;
}

const ownTool = z.strictObject({
  ...toolOptions,
  description: z.string('must be text that tells the model what the tool does'),
  input: zodSchema,
  run: callback<(input: unknown, context: ToolContext) => unknown>(),
  close: callback<() => unknown>().optional(),
  external: z.literal(false, 'must be true or false').optional(),
});

const externalTool = ownTool
  .pick({ description: true, input: true, effect: true, oncePer: true, key: true, strict: true, defer: true })
  .extend({
    external: z.literal(true),
    timeout: duration.optional(),
    run: z.undefined('must be left out of an external tool, which someone answers').optional(),
  });

const runnable = {
  ...toolOptions,
  close: callback<() => unknown>().optional(),
  parse: callback<(input: unknown) => unknown>(),
  run: callback<(input: unknown, context: object) => unknown>(),
};

const sdkTool = z.object({
  ...runnable,
  description: z.string().optional(),
  input_schema: z.looseObject({}),
});

const builtInTool = z.looseObject({
  ...runnable,
  type: z.string().regex(/^(memory|bash|text_editor)_\d+$/, 'must be a memory, bash or text editor tool'),
  name: z.string(),
});

export function compileTool(name: string, tool: unknown, defaults: ToolDefaults, subject: string): OwnTool {
  const where = `${subject}, tool "${name}"`;
  if (!/^[\w-]{1,128}$/.test(name)) {
    throw new UsageError(`${where}: a name must be 1 to 128 letters, digits, dashes or underscores.`);
  }
  for (const option of ['oncePer', 'key'])
    if (isRecord(tool) && tool[option] !== undefined && tool.effect !== 'once')
      throw new UsageError(`${where}: ${option} needs effect: "once".`);
  const governed = (given: z.output<z.ZodObject<typeof toolOptions>>) => ({
    defer: given.defer,
    needsApproval: typeof given.approval === 'function' ? given.approval : () => given.approval,
    rules: {
      name,
      effect: given.effect,
      timeoutMs: given.timeout,
      oncePer: given.oncePer,
      key: given.key,
      retries: retryTable(defaults.retries, given.retries),
      poll: given.poll,
      approval: approvalRule(given.approval),
    },
  });
  const offered = (
    { description, strict, key = [] }: { description?: string; strict?: boolean; key?: string[] },
    source: object,
    parseInput: Callable['parse'],
  ) => {
    const { schema, renamed } = inputSchema(source, `${where}: input`, strict);
    const fields = Object.keys(schema.properties ?? {});
    const stray = key.find((field) => !fields.includes(field) && !Object.values(renamed).includes(field));
    // A schema that names no field takes any.
    if (stray !== undefined && fields.length > 0)
      throw new UsageError(
        `${where}: key names "${stray}", but its arguments are ${choicesFor(stray, fields)}.`,
      );
    return {
      definition: {
        name,
        description: description?.toWellFormed(),
        ...(strict && { strict }),
        input_schema: schema,
      },
      parse: (input: unknown) => parseInput(withOwnKeys(input, renamed)),
    };
  };

  const offeredByZod = (given: { description: string; strict?: boolean; input: z.ZodType }) =>
    offered(given, jsonSchemaOf(given.input, `${where}: input`), (input) => check(given.input, input));

  if (isRecord(tool) && tool.external === true) {
    const given = parse(externalTool, tool, where);
    const { rules, ...rest } = governed({ ...given, timeout: given.timeout ?? defaults.answerMs! });
    return { ...offeredByZod(given), ...rest, rules: { ...rules, external: true }, run: NO_CODE };
  }
  if (!isRecord(tool) || !('parse' in tool)) {
    const given = parse(ownTool, tool, where);
    return {
      ...governed(given),
      ...offeredByZod(given),
      run: (input, context) => given.run(input, context),
      close: given.close,
    };
  }
  if (!('input_schema' in tool) && tool.type !== undefined && tool.type !== 'custom') {
    const given = parse(builtInTool, tool, where);
    if (given.name !== name)
      throw new UsageError(`${where}: the API knows this tool as "${given.name}". Name it so.`);
    // loopfuse places the cache's breakpoints itself.
    const fields = Object.entries(given).filter(
      ([key]) => key === 'strict' || !(key in runnable || key === 'cache_control'),
    );
    return {
      ...governed(given),
      ...runBySdk(given),
      definition: Object.fromEntries(fields) as unknown as BuiltIn,
      parse: (input) => given.parse(input),
    };
  }
  const given = parse(sdkTool, tool, where);
  // The SDK's JSON Schema tools do not validate.
  const validate = validatorOf(given.input_schema, CHECKED_FORMATS);
  return {
    ...governed(given),
    ...runBySdk(given),
    shell: shellOf(tool),
    ...offered(given, given.input_schema, (input) => {
      validate(input);
      return given.parse(input);
    }),
  };
}

const runBySdk = (given: z.output<z.ZodObject<typeof runnable>>): Pick<OwnTool, 'run' | 'close'> => ({
  close: given.close,
  run: (input, context, call) => {
    const toolUse = { type: 'tool_use', ...call };
    return given.run(input, { ...context, toolUse, toolUseBlock: toolUse });
  },
});

const approvalRule = (approval: unknown): ToolRules['approval'] =>
  approval === true ? 'always' : approval ? 'ask' : undefined;
