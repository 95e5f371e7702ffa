// A deferred tool costs nothing until a `tool_reference` block has the API put its definition in the conversation.
// A stored search result holds its text and then those blocks, so it reads like any other. Only a request parts them.
import { sizeOf } from '../text';
import { afterQuotation, MARK } from './authors';
import { blocksOf, callsOf, textOf, type Block, type Message } from './messages';
import type { ToolDefinition, ToolReference } from './types';

export const SEARCH_TOOL = 'search_tools';

type Tools = ToolDefinition[] | undefined;

export const isDeferred = (tool: object): boolean => 'defer_loading' in tool && tool.defer_loading === true;

export const deferredByName = (tools: Tools = []): Map<string, ToolDefinition> =>
  new Map(tools.flatMap((tool) => (isDeferred(tool) && tool.name ? [[tool.name, tool]] : [])));

/** The API adds such a tool's schema and instructions itself, so the request's size does not show them. */
const BUILT_IN_TOOL_TOKENS = 3000;
/** For what the API writes around a definition. */
const REFERENCE_FRAMING_TOKENS = 100;

export const unseenTokens = ({ type }: ToolDefinition): number =>
  /^(memory|bash|text_editor)_/.test(String(type)) ? BUILT_IN_TOOL_TOKENS : 0;

/** An upper bound on the tokens that one reference to a tool adds. */
export const referenceBound = (tool: ToolDefinition): number =>
  sizeOf(tool) + unseenTokens(tool) + REFERENCE_FRAMING_TOKENS;

export const referenceTo = (tool_name: string): ToolReference => ({
  type: 'tool_reference',
  tool_name,
});

function referencedBy(block: Block): string[] {
  if (block.type !== 'tool_result' || !Array.isArray(block.content)) return [];
  return block.content.flatMap((part) => (part.type === 'tool_reference' ? part.tool_name : []));
}

/** A name comes once for each reference, as the API expands every one. */
export const referencesIn = (messages: Message[]): string[] =>
  messages.flatMap(({ content }) => blocksOf(content).flatMap(referencedBy));

/** The API refuses text beside a reference, and a reference to a tool that it was not sent, as after a fork. */
export function withBareReferences(tools: Tools, messages: Message[]): Message[] {
  const deferred = deferredByName(tools);
  return messages.map((message) => {
    if (referencesIn([message]).length === 0) return message;
    const notes: Block[] = [];
    const content = blocksOf(message.content).map((block) => {
      if (block.type !== 'tool_result' || referencedBy(block).length === 0) return block;
      const names = referencedBy(block).filter((name) => deferred.has(name));
      const text = textOf(block.content);
      if (names.length === 0) return { ...block, content: text };
      const noteAt = text.indexOf(MARK, afterQuotation(text));
      if (noteAt >= 0) notes.push({ type: 'text', text: text.slice(noteAt) });
      return { ...block, content: names.map(referenceTo) };
    });
    return { ...message, content: [...content, ...notes] };
  });
}

/** Beyond this, a summary would save too little. The model can search again for the rest. */
const KEPT_BYTES = 64 * 1024;

/**
 * A search that finds again what `messages` found, to stand in their place after a summary. Making those tools
 * ordinary ones instead would change the prefix that runs share.
 */
export function searchedAgain(tools: Tools, messages: Message[]): Message[] {
  const deferred = deferredByName(tools);
  const latestFirst = messages.toReversed();
  const called = latestFirst.flatMap(({ content }) => callsOf(content).map(({ name }) => name));
  let room = KEPT_BYTES;
  const names = [...new Set([...called, ...referencesIn(latestFirst)])].filter((name) => {
    const tool = deferred.get(name);
    if (!tool || sizeOf(tool) > room) return false;
    room -= sizeOf(tool);
    return true;
  });
  if (names.length === 0) return [];
  const id = 'toolu_found_before_summary';
  const content = [{ type: 'text', text: `ok\n${names.join('\n')}` } as const, ...names.map(referenceTo)];
  return [
    {
      role: 'assistant',
      content: [{ type: 'tool_use', id, name: SEARCH_TOOL, input: { query: names.join(' ') } }],
    },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] },
  ];
}
