import { promptTokensOf, type Charge } from '../budget/cost';
import { attachmentsIn, loadOf, withoutAttachments, type Load } from '../files/attachments';
import type { Rulebook } from '../rulebook';
import { sizeOf } from '../text';
import { quoting, runnerNote } from './authors';
import { listOfCopies } from './copies';
import {
  textBytesIn,
  textOf,
  tokenBound,
  withoutFacts,
  type Block,
  type Bounds,
  type Message,
} from './messages';
import type { ImageCount } from './results-message';
import { skillsLoadedAgain } from './skills';
import {
  deferredByName,
  isDeferred,
  referenceBound,
  referencesIn,
  searchedAgain,
  unseenTokens,
} from './tool-references';
import type { OutputFormat, TextBlock, ToolDefinition } from './types';

/** The part of a request that never changes within a run. */
export interface Prompt {
  system?: string | TextBlock[];
  tools?: ToolDefinition[];
  format?: OutputFormat;
  /** What every run of the agent has, and is cached for all: this many of the tools, and the first block of `system`. */
  shared?: { tools: number; system: boolean };
  ttl?: '1h';
}

export interface Context {
  prompt: Prompt;
  messages: Message[];
}

/**
 * Names a context by the activity that produced it. Each such activity names the context that it built on,
 * so contexts form a tree in the history, and the workflow holds only the tip of the branch that it accepted.
 */
export interface ContextRef {
  workflowId: string;
  runId: string;
  activityId: string;
}

/** A request beside the conversation, for a summary or a last answer. */
export interface SideRequest {
  purpose: 'summary' | 'wrap-up';
  instruction: string;
  /** Forbidding tools costs the prompt cache, so it is not always done. */
  forbidTools: boolean;
  /** Send this much of the transcript as plain text, because the whole is too long. */
  excerptBytes?: number;
  /**
   * For a summary: the note that stands for each attachment that is new, and so waits for the fresh context, and the
   * one for each in the first message afterwards. Without `first`, those stay.
   */
  standIns?: { unsent: string; first?: string };
  /** The summary is followed by the ids of the results that `read_result` can read. */
  listsCopies?: true;
  /** The run's format, which says whether the summary is quoted. */
  format?: number;
}

/** What the workflow knows of a context that it never sees. */
export interface ContextSize {
  /** An upper bound on the tokens of the context, if no text has more tokens than bytes. See `contextBound`. */
  bound: number;
  /** The text that the provider has not yet billed as input. Absent where that is all of it. */
  unbilledBytes?: number;
  /** The part of that which is instructions and tools. */
  promptBound: number;
  /** The tokens as last reported, or 0 before the first reply. */
  tokens: number;
  /** The tokens at the first reply: what compaction cannot remove. */
  floor: number;
  bytes: number;
  /** A checkpoint leaves it out when there are none. */
  images?: ImageCount;
  /** Absent while there are no attachments. `bytes` and `images` leave them out. */
  attached?: Load;
  /** `bound` does not cover the PDFs among them, since this model has not yet been billed for them. */
  uncounted?: true;
  /** The part of `bytes` that is deferred tools, and a bound on the tokens that references to them have added. */
  deferred?: { bytes: number; referenced: number };
  /** About how many tokens the tools take in every request, where tool search would save much of that. */
  toolTokens?: number;
}

export const NO_IMAGES: ImageCount = { count: 0, anyLarge: false };

function attachedAfter(messages: Message[], before?: Load): Load | undefined {
  const attachments = attachmentsIn(messages);
  return attachments.length > 0 ? loadOf(attachments, before) : before;
}

/** For the API's own prompt about tools and output formats; the largest known is 804 tokens. */
const PROMPT_OVERHEAD_TOKENS = 2000;

/** With less than this, a search costs about as much as it saves. */
const WORTH_SEARCHING = { tools: 10, tokens: 5000 };

/** The prompt as the model reads it. */
export const withoutDeferred = (prompt: Prompt): Prompt => ({
  ...prompt,
  tools: prompt.tools?.filter((tool) => !isDeferred(tool)),
});

export function freshSize({ prompt, messages }: Context, bounds?: Bounds): ContextSize {
  const loaded = withoutDeferred(prompt);
  const { tools = [] } = loaded;
  const promptBound = tools.reduce(
    (sum, tool) => sum + unseenTokens(tool),
    PROMPT_OVERHEAD_TOKENS + sizeOf(loaded),
  );
  const deferred = deferredByName(prompt.tools);
  const referenced = referencesIn(messages)
    .flatMap((name) => deferred.get(name) ?? [])
    .reduce((sum, tool) => sum + referenceBound(tool), 0);
  const toolTokens = Math.ceil(sizeOf(tools) / 4);
  const attached = attachedAfter(messages);
  return {
    attached,
    uncounted: attached?.pdfs ? true : undefined,
    ...(deferred.size > 0 && { deferred: { bytes: sizeOf(prompt) - sizeOf(loaded), referenced } }),
    ...(tools.length >= WORTH_SEARCHING.tools && toolTokens >= WORTH_SEARCHING.tokens && { toolTokens }),
    bound: promptBound + tokenBound(messages, 1, bounds) + referenced,
    promptBound,
    unbilledBytes: sizeOf(loaded) + referenced + textBytesIn(messages),
    tokens: 0,
    floor: 0,
    bytes: sizeOf(prompt) + sizeOf(messages),
    images: NO_IMAGES,
  };
}

/** The size once `sent` and their reply have joined the context. `reserved` stands in for an unknown charge. */
export function grown(
  size: ContextSize,
  sent: Message[],
  reply: Block[],
  charge: Charge | undefined,
  reserved: number,
): ContextSize {
  const replyBytes = sizeOf(reply);
  const tokens = charge
    ? promptTokensOf(charge) + charge.output
    : size.tokens + Math.ceil((sizeOf(sent) + replyBytes) / 4);
  return {
    ...size,
    // Hidden thinking comes back as input, and a reply can take more tokens to read than it took to write.
    bound: charge ? promptTokensOf(charge) + Math.max(charge.output, replyBytes) : reserved,
    unbilledBytes: replyBytes,
    tokens,
    floor: size.floor || tokens,
    attached: attachedAfter(sent, size.attached),
    uncounted: undefined,
    bytes: size.bytes + sizeOf(sent) + replyBytes,
  };
}

/** The bytes of a context that the model reads. */
export const textBytesOf = ({ bytes, deferred }: ContextSize): number =>
  deferred ? bytes - deferred.bytes + deferred.referenced : bytes;

/** An upper bound on the tokens of a context, at so many for each byte that has not been billed. */
export const contextBound = (size: ContextSize, perByte: number): number =>
  size.bound + (perByte - 1) * (size.unbilledBytes ?? textBytesOf(size));

export function compactionDue(
  { tokens, floor, bytes }: ContextSize,
  compactAtTokens: number,
  { growth, maxBytes }: Rulebook['compaction'],
): boolean {
  return tokens >= Math.max(compactAtTokens, floor * growth) || bytes >= maxBytes;
}

/** The new messages of a request, as the model is to see them. */
export const asSent = (messages: Message[], side?: SideRequest): Message[] =>
  side?.standIns ? withoutAttachments(messages, side.standIns.unsent) : messages;

/** The context after an accepted reply. A summary replaces everything but the prompt, the task, the tools found and the skills loaded. */
export function extend(
  { prompt, messages }: Context,
  sent: Message[],
  reply: Block[],
  side?: SideRequest,
): Context {
  const all = [...messages, ...withoutFacts(sent)];
  if (side?.purpose !== 'summary')
    return { prompt, messages: [...all, { role: 'assistant', content: reply }] };
  const copies = side.listsCopies && listOfCopies(all);
  const said = quoting(side)(textOf(reply));
  const summary = copies ? `${said}\n\n${copies}` : said;
  const note = runnerNote(`Your work so far was summarised to save space. Go on from here.\n\n${summary}`);
  const standIn = side.standIns?.first;
  const task = standIn ? withoutAttachments(all.slice(0, 1), standIn) : all.slice(0, 1);
  const kept = [
    ...searchedAgain(prompt.tools, all),
    ...skillsLoadedAgain(prompt.tools, all, side.excerptBytes),
  ];
  return { prompt, messages: [...task, ...kept, ...withoutFacts([note])] };
}
