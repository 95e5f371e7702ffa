// The record of effects knows a `once` call by its tool's name and its arguments, and a deploy can change both. This
// keeps the calls that were made before it recognisable.
import stringify from 'safe-stable-stringify';
import { isRecord } from '../json';
import type { ToolRules } from '../run/rules';
import { callFingerprint, type ToolCall } from '../tools/calls';
import { scoped, type Effects } from '../tools/effects';
import { identifyingFields, identityOf } from '../tools/same-call';
import type { Context, Prompt } from '../transcript/context';
import { callsOf } from '../transcript/messages';

export type OnceTool = Pick<ToolRules, 'name' | 'key' | 'oncePer'>;

/** A `once` tool as it was before a deploy. */
export interface FormerTool extends OnceTool {
  /** The tool that stands in its place, if one does. */
  now?: string;
  /** The arguments that it took, where they are known. */
  fields?: string[];
}

/** If the record has a call under one of the fingerprints in `was`, it is to have it under those in `is` too. */
export type Alias = Record<'was' | 'is', string[]>;

type Call = Omit<ToolCall, 'id'>;

/** Subagents share the record, so theirs count too. */
export const onceToolsOf = (tools: ToolRules[]): OnceTool[] =>
  tools.flatMap(({ name, key, oncePer, effect, onceBelow = [] }) =>
    effect === 'once' ? { name, key, oncePer } : onceBelow,
  );

function fieldsOf({ tools = [] }: Prompt, name: string): string[] | undefined {
  const tool = tools.find((each) => each.name === name);
  const properties = tool && 'input_schema' in tool && tool.input_schema.properties;
  return isRecord(properties) && Object.keys(properties).length > 0 ? Object.keys(properties) : undefined;
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [stringify(item), item])).values()];

/** Nothing tells a renamed tool from a new one, so a new `once` tool stands in the place of every one that has gone. */
export function formerTools(
  before: { tools: OnceTool[]; prompt: Prompt; former?: FormerTool[] },
  after: { tools: OnceTool[]; prompt: Prompt },
): FormerTool[] {
  const described = ({ tools, prompt }: typeof after): FormerTool[] =>
    tools.map((tool) => ({ ...tool, fields: fieldsOf(prompt, tool.name), now: tool.name }));
  const has = ({ tools }: typeof after, name?: string) => tools.some((tool) => tool.name === name);
  const unchanged = new Set(described(after).map((tool) => stringify(tool)));
  const added = after.tools.filter(({ name }) => !has(before, name));
  const changed = described(before).filter((tool) => !unchanged.has(stringify(tool)));
  return distinct(
    [...(before.former ?? []), ...changed].flatMap((tool) => {
      if (has(after, tool.now)) return tool;
      return added.length > 0
        ? added.map(({ name }) => ({ ...tool, now: name }))
        : { ...tool, now: undefined };
    }),
  );
}

const only = (input: unknown, fields?: string[]) =>
  fields && isRecord(input)
    ? Object.fromEntries(Object.entries(input).filter(([field]) => fields.includes(field)))
    : input;

/** The same whatever the arguments are named. */
function byValues(name: string, call: Call, key?: string[]): string | undefined {
  const values = Object.values(identifyingFields(call, key) ?? {}).map((value) => stringify(value));
  return values.length > 0 ? callFingerprint({ name, input: values.sort() }) : undefined;
}

const inScope = (fingerprints: (string | undefined)[], { oncePer }: OnceTool, message?: number) =>
  fingerprints.flatMap((fingerprint) => (fingerprint ? scoped(fingerprint, oncePer, message) : []));

/** The fingerprints under which the record would have this call, had it been made before a deploy. */
export function formerFingerprints(
  former: FormerTool[],
  tool: OnceTool,
  input: unknown,
  message?: number,
): string[] {
  return former
    .filter(({ now }) => now === tool.name)
    .flatMap((was) => {
      const { name } = was;
      const exact = callFingerprint({ name, input });
      const identity = identityOf({ name, input: only(input, was.fields) }, was.key);
      return inScope([exact, identity, byValues(name, { name: tool.name, input }, tool.key)], was, message);
    });
}

/** A fingerprint cannot be made to fit a narrower key, or renamed arguments. A call that is still in the context can. */
export function aliasesIn(
  { messages, prompt }: Context,
  former: FormerTool[],
  tools: OnceTool[],
  message?: number,
): Alias[] {
  const calls = messages.flatMap(({ content }) => callsOf(content));
  const aliases = tools.flatMap((tool) => {
    const fields = fieldsOf(prompt, tool.name);
    const forCall = (was: FormerTool, call: Call): Alias => {
      const isReshaped = Object.keys(identifyingFields(call, was.key) ?? {}).some(
        (field) => fields && !fields.includes(field),
      );
      const identity = identityOf({ name: tool.name, input: only(call.input, fields) }, tool.key);
      return {
        was: inScope([callFingerprint(call), identityOf(call, was.key)], was, message),
        is: inScope([identity, isReshaped ? byValues(was.name, call, was.key) : undefined], was, message),
      };
    };
    return former
      .filter(({ now }) => now === tool.name)
      .flatMap((was) => calls.filter(({ name }) => name === was.name).map((call) => forCall(was, call)));
  });
  return distinct(aliases);
}

export function withAliases(effects: Effects, aliases: Alias[]): Effects {
  const added = aliases.flatMap(({ was, is }) => {
    const key = was.map((fingerprint) => effects[fingerprint]).find(Boolean);
    return key ? is.map((fingerprint) => [fingerprint, key] as const) : [];
  });
  return { ...Object.fromEntries(added), ...effects };
}
