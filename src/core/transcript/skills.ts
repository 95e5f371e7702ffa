// A skill's instructions arrive as a tool result, so the history keeps them. This finds them again in a context.
import { sizeOf } from '../text';
import { afterQuotation, MARK } from './authors';
import { blocksOf, callsOf, textOf, type Message } from './messages';
import type { ToolDefinition } from './types';

export const SKILL_TOOL = 'skill';

/** Opens a skill's instructions, and its entry in the tool's description. */
export const skillTag = (name: string, version: string): string =>
  `<skill name="${name}" version="${version}">`;

/** After the result's status, and the opening of a quotation if it has one. */
const TAGGED = /^ok\n(?:<quoted-.*\n)?(<skill name="([^"\n]+)" version="[\da-f]{8}">)\n/;

interface Loaded {
  name: string;
  tag: string;
  text: string;
}

/** The last load of each skill, latest first. */
function loadedIn(messages: Message[]): Loaded[] {
  const calls = new Set<string>();
  const loaded = new Map<string, Loaded>();
  for (const { content } of messages) {
    for (const { id, name } of callsOf(content)) {
      // Some servers use a call's id again.
      if (name === SKILL_TOOL) calls.add(id);
      else calls.delete(id);
    }
    for (const block of blocksOf(content)) {
      if (block.type !== 'tool_result' || !calls.has(block.tool_use_id)) continue;
      const text = textOf(block.content);
      const [, tag, name] = TAGGED.exec(text) ?? [];
      if (!tag || !name) continue;
      const noteAt = text.indexOf(`\n\n${MARK}`, afterQuotation(text));
      loaded.delete(name);
      loaded.set(name, { name, tag, text: noteAt < 0 ? text : text.slice(0, noteAt) });
    }
  }
  return [...loaded.values()].reverse();
}

type Tools = ToolDefinition[] | undefined;

const offers = (tools: Tools, text: string) =>
  tools?.some(
    (tool) => tool.name === SKILL_TOOL && 'description' in tool && tool.description?.includes(text),
  );

/** Beyond this, a summary would save too little. */
const KEPT_BYTES = 160 * 1024;

const LOAD_AGAIN = 'ok\nThese instructions were not kept. Load the skill again if you still need it.';

/** Calls that load again what `messages` loaded, to stand in their place after a summary. */
export function skillsLoadedAgain(tools: Tools, messages: Message[], mostBytes = KEPT_BYTES): Message[] {
  let room = Math.min(mostBytes, KEPT_BYTES);
  const loads = loadedIn(messages)
    .filter(({ name }) => offers(tools, `<skill name="${name}" `))
    .map(({ name, tag, text }, at) => {
      const isKept = offers(tools, tag) && sizeOf(text) <= room;
      if (isKept) room -= sizeOf(text);
      return { id: `toolu_skill_before_summary_${at}`, name, text: isKept ? text : LOAD_AGAIN };
    })
    .reverse();
  if (loads.length === 0) return [];
  return [
    {
      role: 'assistant',
      content: loads.map(({ id, name }) => ({ type: 'tool_use', id, name: SKILL_TOOL, input: { name } })),
    },
    {
      role: 'user',
      content: loads.map(({ id, text }) => ({ type: 'tool_result', tool_use_id: id, content: text })),
    },
  ];
}

/** What to tell the model when a deploy has changed or removed skills that it has loaded. */
export function noteOnChangedSkills(messages: Message[], before: Tools, after: Tools): string | undefined {
  const notes = loadedIn(messages)
    .filter(({ tag }) => offers(before, tag) && !offers(after, tag))
    .map(({ name }) =>
      offers(after, `<skill name="${name}" `)
        ? `The skill "${name}" has changed since you loaded it. Load it again before you next use it.`
        : `The skill "${name}" has been removed. Do not follow it any longer.`,
    );
  return notes.join('\n') || undefined;
}
