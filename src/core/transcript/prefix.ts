// A context that goes on under another prompt or with another model, and so begins a new prefix.
import stringify from 'safe-stable-stringify';
import { freshSize, type Context, type ContextSize, type Prompt } from './context';
import { blocksOf, isOfThinking, isThinking, type Bounds, type Message } from './messages';

/** Thinking is signed together with all that came before it. The API takes it unchanged, or not at all. */
export function underPrompt(
  { prompt: before, messages: all }: Context,
  prompt: Prompt,
  { otherModel, cut }: { otherModel?: true; cut?: { keep: number } } = {},
): Context {
  const messages = cut ? all.slice(0, cut.keep) : all;
  const signed = ({ system, tools, shared }: Prompt) => stringify([system, tools, shared?.system === true]);
  return {
    prompt,
    messages: !otherModel && signed(before) === signed(prompt) ? messages : messages.flatMap(withoutThinking),
  };
}

export const isSamePrompt = (one: Prompt, other: Prompt): boolean => stringify(one) === stringify(other);

function withoutThinking(message: Message): Message | [] {
  if (typeof message.content === 'string') return message;
  const content = blocksOf(message.content).filter((...each) => !isOfThinking(...each));
  return content.length > 0 ? { ...message, content } : [];
}

/** The size of such a context, given that of its source. Only the source's bound covers thinking that is hidden. */
export function sizeUnderPrompt(context: Context, source: ContextSize, bounds?: Bounds): ContextSize {
  const fresh = freshSize(context, bounds);
  const { tokens, floor, images } = source;
  const hasThinking = context.messages.some(({ content }) => blocksOf(content).some(isThinking));
  return { ...fresh, bound: fresh.bound + (hasThinking ? source.bound : 0), tokens, floor, images };
}

/** The same where only the first messages were kept, of which the source's counts say little. */
export function sizeWhenCut(context: Context, source: ContextSize, bounds?: Bounds): ContextSize {
  if (context.messages.every(({ role }) => role === 'user')) return freshSize(context, bounds);
  const size = sizeUnderPrompt(context, source, bounds);
  return { ...size, tokens: Math.ceil(source.tokens * Math.min(1, size.bytes / source.bytes)) };
}
