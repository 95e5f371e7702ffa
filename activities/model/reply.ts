import { isDeeper, MAX_DEPTH } from '../../src/core/json';
import { MAX_REPLY_BYTES } from '../../src/core/run/limits';
import { sizeOf } from '../../src/core/text';
import { callsOf, type Block } from '../../src/core/transcript/messages';
import type { Reply } from '../../src/core/transcript/replies';
import type { Completion } from '../providers/provider';

/** Each call adds events to the history and a result to the next payload. */
const MAX_CALLS = 200;

/** Leaves out what the API would reject if it came back. Thinking is never touched. */
export function replyOf(completion: Completion, format?: number): Reply {
  const { stopReason, stopDetails, container } = completion;
  const deep = completion.content.filter((block) => isDeeper(block, MAX_DEPTH + 1));
  const tooDeep = deep.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
  // A workflow of format 2 would run such a call with no arguments.
  if (deep.length > (format ? tooDeep.length : 0)) return OVERSIZED;
  const content = withSpacesKept(completion.content).flatMap((block): Block | [] => {
    if (block.type === 'text') {
      if (block.text.trim() === '') return [];
      return {
        type: 'text',
        text: block.text.toWellFormed(),
        ...(block.citations?.length && { citations: block.citations }),
      };
    }
    // A cut-off call can look whole, so only a reply that stopped for its tools keeps them.
    if (block.type === 'tool_use')
      return stopReason === 'tool_use'
        ? { ...block, input: deep.includes(block) ? {} : wellFormed(block.input) }
        : [];
    return block;
  });
  if (sizeOf(content) > MAX_REPLY_BYTES || callsOf(content).length > MAX_CALLS) return OVERSIZED;
  return { stopReason, content, stopDetails, container, ...(tooDeep.length > 0 && { tooDeep }) };
}

const OVERSIZED: Reply = { stopReason: 'oversized', content: [] };

/** Citations split a text into blocks. One that is only a space cannot be sent back, so it joins the one before. */
function withSpacesKept(content: Block[]): Block[] {
  return content.reduce<Block[]>((kept, block) => {
    const last = kept.at(-1);
    const joins = block.type === 'text' && block.text.trim() === '' && last?.type === 'text';
    if (joins) kept[kept.length - 1] = { ...last, text: last.text + block.text };
    else kept.push(block);
    return kept;
  }, []);
}

function wellFormed(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)]),
  );
}
