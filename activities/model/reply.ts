import type Anthropic from '@anthropic-ai/sdk';
import { isDeeper, MAX_DEPTH } from '../../src/core/json';
import { MAX_REPLY_BYTES } from '../../src/core/run/limits';
import { cut, sizeOf } from '../../src/core/text';
import { callsOf, type Block } from '../../src/core/transcript/messages';
import type { Reply } from '../../src/core/transcript/replies';

/** Each call adds events to the history and a result to the next payload. */
const MAX_CALLS = 200;

/** Leaves out what the API would reject if it came back. Thinking is never touched. */
export function replyOf(message: Anthropic.Message, format?: number): Reply {
  const stopReason = String(message.stop_reason);
  const deep = message.content.filter((block) => isDeeper(block, MAX_DEPTH + 1));
  const tooDeep = deep.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
  // A workflow of format 2 would run such a call with no arguments.
  if (deep.length > (format ? tooDeep.length : 0)) return OVERSIZED;
  const content = withSpacesKept(message.content).flatMap((block): Block | [] => {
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
    return block as Block;
  });
  if (sizeOf(content) > MAX_REPLY_BYTES || callsOf(content).length > MAX_CALLS) return OVERSIZED;
  const extras = { stopDetails: refusalIn(message), container: containerOf(message) };
  return { stopReason, content, ...extras, ...(tooDeep.length > 0 && { tooDeep }) };
}

const OVERSIZED: Reply = { stopReason: 'oversized', content: [] };

/** Citations split a text into blocks. One that is only a space cannot be sent back, so it joins the one before. */
function withSpacesKept(content: Anthropic.ContentBlock[]): Anthropic.ContentBlock[] {
  return content.reduce<Anthropic.ContentBlock[]>((kept, block) => {
    const last = kept.at(-1);
    const joins = block.type === 'text' && block.text.trim() === '' && last?.type === 'text';
    if (joins) kept[kept.length - 1] = { ...last, text: last.text + block.text };
    else kept.push(block);
    return kept;
  }, []);
}

const containerOf = ({ container }: Anthropic.Message): Reply['container'] =>
  container ? { id: container.id, expiresAt: container.expires_at } : undefined;

/** Beta fields there can hold tokens, and be far larger than the reply. */
function refusalIn({ stop_details: details }: Anthropic.Message): Reply['stopDetails'] {
  if (details?.type !== 'refusal') return undefined;
  return {
    type: details.type,
    category: details.category,
    explanation: details.explanation && cut(details.explanation, 2000),
  };
}

function wellFormed(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)]),
  );
}
