import { WORDS } from './words';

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
  if (code === 'backlog-full') return new Refusal(429, WORDS.backlog);
  return code === 'reply-gone' ? new Refusal(410, WORDS.replyGone) : undefined;
}
