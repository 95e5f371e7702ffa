// What a browser is told of trouble. A run's own messages can quote a provider, a tool or a path, so none is sent.
import { isPoolStop } from '../core/run/limits';
import type { Report } from '../core/run/report';

const STOPS: Record<string, string | undefined> = {
  budget: 'The assistant stopped, because this conversation has reached its budget.',
  tokens: 'The assistant stopped, because this conversation has reached its limit on tokens.',
  turns: 'The assistant stopped, because this message took too many steps.',
  time: 'The assistant stopped, because this message took too long.',
  loop: 'The assistant stopped, because it was repeating itself and getting nowhere.',
  interrupted: 'This reply was stopped.',
  context: 'The assistant stopped, because this conversation has grown too long.',
  refusal: 'The assistant stopped, because it cannot help with this.',
  truncated: 'The assistant stopped, because its reply was too long.',
};

export function plainly(ending: Pick<Report, 'status' | 'reason' | 'fact'>): string {
  const { status, reason } = ending;
  if (isPoolStop(ending))
    return 'The assistant stopped, because the budget that it shares with others has run out.';
  if (status === 'cancelled') return 'This reply was cancelled.';
  if (status === 'failed')
    return 'Something went wrong, and the assistant could not reply. Send a message to try again.';
  return STOPS[reason ?? ''] ?? 'The assistant stopped, because it could not finish this reply.';
}

export const WAITS = {
  provider: "The assistant's model is not answering. It keeps trying, and will reply when it can.",
  budget: 'The assistant is waiting for its share of a budget.',
  worker: 'The assistant is not running just now. It will reply when it is back.',
  approval: 'The assistant is waiting for someone to approve this.',
};

export const WORDS = {
  toolFailed: 'The tool failed.',
  notRun: 'The call was not run.',
  unknown: 'It is not known whether this call took effect.',
  notShown: 'The call succeeded, but its result cannot be shown.',
  restarted: 'The reply broke off and has begun again. Reconnect to see it.',
  notTaken: 'The message was not accepted.',
  notReached: 'The message was accepted, but the assistant has not come to it. Send it again.',
  backlog: 'Too many messages are waiting for an answer, so this one was not sent.',
  replyGone: 'This message has been answered, and its reply is no longer stored.',
  replaced: 'This message is no longer part of the chat, since an earlier one was changed. Reload the page.',
  broken: 'Something went wrong on the server. Try again.',
  forbidden: 'You may not use this chat.',
};

/** A request that is turned down, in words that are safe to show. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For the code with which a conversation turned a message away, if the cause lies with the caller. */
export function refusalFor(code: string | undefined): Refusal | undefined {
  if (code === 'other-vars') return new Refusal(403, WORDS.forbidden);
  if (code === 'no-such-message') return new Refusal(409, WORDS.replaced);
  if (code === 'backlog-full') return new Refusal(429, WORDS.backlog);
  return code === 'reply-gone' ? new Refusal(410, WORDS.replyGone) : undefined;
}
