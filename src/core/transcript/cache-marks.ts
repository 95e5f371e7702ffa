// Where a request asks the API to cache. It may do so in four places: after the tools and after the instructions that
// runs share, where the last request ended, and at its own end. The provider chooses among the messages. The marks are
// put in here, since `export` shows a request as it was sent.
import type { Prompt } from './context';
import { blocksOf, isOfThinking, type Message } from './messages';
import { isDeferred } from './tool-references';
import type { CacheMark } from './types';

export const cacheMs = (ttl?: '1h'): number => (ttl ? 3_600_000 : 300_000);

export const markOf = ({ ttl }: Pick<Prompt, 'ttl'>): CacheMark => ({
  type: 'ephemeral',
  ...(ttl && { ttl }),
});

/** The tools and instructions as they are sent. */
export function markedPrompt(prompt: Prompt): Pick<Prompt, 'system' | 'tools'> {
  const { system, tools, shared } = prompt;
  const cache_control = markOf(prompt);
  const marksTools = shared && (!shared.system || shared.tools < (tools?.length ?? 0));
  // The API refuses a mark on a deferred tool.
  const last = marksTools ? tools?.slice(0, shared.tools).findLastIndex((tool) => !isDeferred(tool)) : -1;
  const [first, ...own] =
    typeof system === 'string' ? [{ type: 'text', text: system } as const] : (system ?? []);
  return {
    system: shared?.system && first ? [{ ...first, cache_control }, ...own] : system,
    tools: tools?.map((tool, at) => (at === last ? { ...tool, cache_control } : tool)),
  };
}

export const withMarks = (
  prompt: Pick<Prompt, 'ttl'>,
  messages: Message[],
  marks: number[] = [],
): Message[] =>
  messages.map((message, at) => (marks.includes(at) ? marked(message, markOf(prompt)) : message));

function marked({ role, content }: Message, cache_control: object): Message {
  const blocks = blocksOf(content);
  const last = blocks.findLastIndex((...each) => !isOfThinking(...each));
  return {
    role,
    content: blocks.map((block, at) => (at === last ? { ...block, cache_control } : block)),
  } as Message;
}
