// What becomes of attachments that are waiting to be sent.
import { attachmentRules } from '../rulebook';
import type { RunLimits } from '../run/rules';
import { bookOf, routeOf, type RunState } from '../run/state';
import { sizeOf } from '../text';
import { runnerNote } from '../transcript/authors';
import { NO_IMAGES } from '../transcript/context';
import { blocksOf, boundsOf, withoutFacts, type Message } from '../transcript/messages';
import { withAttachmentsRefused } from '../transcript/results-message';
import { attachmentsIn, loadOf, tooManyImages, withoutAttachments, type Attachment } from './attachments';

const rulesOf = (state: RunState) => attachmentRules(bookOf(state));

/** Whether a summary leaves the first message's attachments. In a conversation, only what is being answered matters. */
export const keepsTask = ({ conversation, message }: RunState): boolean => !conversation || !message;

/** Whether a summary can take anything out. With no reply since the context was fresh, only those attachments can go. */
export const canShrink = (state: RunState): boolean =>
  state.size.tokens > 0 || (state.size.attached !== undefined && !keepsTask(state));

/** Whether the next request would hold more than the API takes, because of its attachments. */
export function isCrowded(state: RunState): boolean {
  const { size, pending } = state;
  const load = loadOf(attachmentsIn(pending), size.attached);
  if (load.images + load.pdfs === 0) return false;
  const { requestBytes = Infinity, pdfsAreImages } = boundsOf(routeOf(state));
  const { count, anyLarge } = size.images ?? NO_IMAGES;
  const images = load.images + count + (pdfsAreImages ? load.pdfs : 0);
  const largeImages = load.largeImages + Number(anyLarge);
  const bytes = (load.bytes * 4) / 3 + size.bytes + sizeOf(withoutFacts(pending));
  const most = Math.min(rulesOf(state).requestBytes, requestBytes);
  return bytes > most || tooManyImages({ images, largeImages });
}

const isCarrier = ({ facts }: Message) => facts?.author === 'runner' && facts.note === 'carries';

const isFromTools = (message: Message) => isCarrier(message) || message.facts?.author === 'tool';

/** What tools have returned, and the model has yet to see. */
export const toolAttachments = (state: RunState): Attachment[] =>
  attachmentsIn(state.pending.filter(isFromTools));

/**
 * What was waiting to be sent is in the summary now, and its attachments follow it. A message has some waiting if its
 * reply was stopped or failed. Those of `restated` follow it already.
 */
export function carriedPastSummary(state: RunState, restated: Message[]): Message[] {
  const known = attachmentsIn(restated).map((each) => JSON.stringify(each));
  const said =
    state.rules.format && !keepsTask(state) ? state.pending.filter((each) => !isFromTools(each)) : [];
  const unseen = attachmentsIn(said).filter((each) => !known.includes(JSON.stringify(each)));
  return [
    ...carrier(rulesOf(state).says.carried, toolAttachments(state)),
    ...carrier(bookOf(state).people.unseenFiles, unseen),
  ];
}

function carrier(text: string, attachments: Attachment[]): Message[] {
  const note = runnerNote(text, 'carries');
  return attachments.length > 0 ? [{ ...note, content: [...blocksOf(note.content), ...attachments] }] : [];
}

/** The model gets an error in place of what its tools attached. */
export function toolAttachmentsRefused(state: RunState, why: string): RunState {
  const { says } = rulesOf(state);
  const pending = state.pending.map((message) =>
    isCarrier(message)
      ? runnerNote(`error: ${says.undelivered(why)}\nNext: ${says.afterUndelivered}`)
      : withAttachmentsRefused(message, why, bookOf(state)),
  );
  return { ...state, pending };
}

/** What is left to send once the next message begins, with these limits. It must not end as the last one did. */
export function leftForNextMessage(state: RunState, limits: RunLimits): Message[] {
  const { pending, conversation, rules } = state;
  const wouldEndAgain: Partial<Record<string, boolean>> = {
    validation: true,
    context: true,
    refusal: true,
    budget: limits.nano <= rules.limits.nano,
    tokens: (limits.tokens ?? Infinity) <= (rules.limits.tokens ?? Infinity),
  };
  const isToBlame = conversation?.between === 'ended' && wouldEndAgain[conversation.endedAs ?? ''];
  return isToBlame ? withoutAttachments(pending, rulesOf(state).says.leftOut) : pending;
}

export const attachmentsStored = (state: RunState, stored: Message[]): RunState => ({
  ...state,
  pending: state.pending.map((message, at) => ({ ...stored[at]!, facts: message.facts })),
});
