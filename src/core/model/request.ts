// A request to the model. The worker that sends it and the reader that shows it later both build it here.
import type { ModelAttempt, ModelRequest } from '../run/protocol';
import { cut } from '../text';
import { runnerNote } from '../transcript/authors';
import { markedPrompt } from '../transcript/cache-marks';
import { asSent, type Context, type Prompt } from '../transcript/context';
import {
  blocksOf,
  flatten,
  isOfThinking,
  isSpacer,
  SEAL_PREFIX,
  signatureOf,
  userMessage,
  withoutFacts,
  type Block,
  type Message,
} from '../transcript/messages';
import { withBareReferences } from '../transcript/tool-references';
import type { Effort, OutputFormat } from '../transcript/types';

export interface RequestBody extends Pick<Prompt, 'system' | 'tools'> {
  model: string;
  messages: Message[];
  output_config?: { effort?: Effort; format?: OutputFormat };
  thinking?: { type: 'adaptive'; display: 'summarized' };
  tool_choice?: { type: 'none' };
}

/** These think unasked, and keep the words back. To ask an earlier model for them would turn its thinking on. */
const THINKS = /claude-[a-z]+-[5-9]\b/;

type Frozen = Pick<ModelAttempt, 'format' | 'earlierRules'>;

/** Only such a run asks to see thinking, and takes a call that is written as text for no answer. */
export const hasTodaysRules = ({ format, earlierRules }: Frozen): boolean =>
  format !== undefined && !earlierRules;

/** Attachments are still references in it, and no message is marked for the cache. */
export function requestFor(
  { prompt, messages: earlier }: Context,
  request: Omit<ModelRequest, 'context'> & Frozen,
): RequestBody {
  const { route, effort, aside: side } = request;
  const { system, tools } = markedPrompt(prompt);
  // A summary is prose, whatever the answer must be.
  const format = side?.purpose === 'summary' ? undefined : prompt.format;
  let messages = [...earlier, ...asSent(request.messages, side)];
  if (!route.via) messages = messages.map(withoutSeals);
  if (side?.excerptBytes) messages = [userMessage(cut(flatten(messages), side.excerptBytes))];
  if (side) messages.push(runnerNote(side.instruction));
  return {
    model: route.model,
    system,
    tools,
    messages: withoutInterruptedCalls(withBareReferences(tools, withoutFacts(messages))),
    ...((effort ?? format) && { output_config: { effort, format } }),
    ...((hasTodaysRules(request) || request.reasoning) &&
      THINKS.test(route.model) && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(side?.forbidTools && tools && { tool_choice: { type: 'none' } }),
  };
}

const isSealed = (block: Block) => signatureOf(block)?.startsWith(SEAL_PREFIX);

/** Claude refuses thinking that it did not sign, such as another maker's before a fallback or a fork. */
function withoutSeals(message: Message): Message {
  const { content } = message;
  return typeof content === 'string' || !content.some(isSealed)
    ? message
    : {
        ...message,
        content: content.filter((block, at) => !isSealed(block) && !isSpacer(block, at, content)),
      };
}

const resultIds = ({ content }: Message) =>
  blocksOf(content).flatMap((block) => ('tool_use_id' in block ? block.tool_use_id : []));

const isPersonsText = ({ role, content }: Message) =>
  role === 'user' && blocksOf(content).some(({ type }) => type !== 'tool_result');

/**
 * The API runs a server tool that is still open when the next request comes, and refuses any user text before that.
 * Where a message or a note must go first, the call is left out, and the model can ask for it again. Every later
 * request leaves out the same, so requests still only append.
 */
export function withoutInterruptedCalls(messages: Message[]): Message[] {
  const isOpenCall = (block: Block, answered: Set<string>) =>
    block.type === 'server_tool_use' && !answered.has(block.id);
  if (!messages.some(({ content }) => blocksOf(content).some(({ type }) => type === 'server_tool_use')))
    return messages;
  const answered = new Set(messages.flatMap(resultIds));
  const lastText = messages.findLastIndex(isPersonsText);
  return messages.flatMap((message, at) => {
    const blocks = blocksOf(message.content);
    if (at > lastText || !blocks.some((block) => isOpenCall(block, answered))) return message;
    const content = blocks.filter((block) => !isOpenCall(block, answered));
    return content.every(isOfThinking) ? [] : { ...message, content };
  });
}
