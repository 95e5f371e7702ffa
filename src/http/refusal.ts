import { REPLY_GONE } from '../client/send';
import { BACKLOG_FULL, OTHER_VARS } from '../core/conversation/transitions';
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

/** For the words with which a conversation turned a message away, if the cause lies with the caller. */
export function refusalFor(said: string): Refusal | undefined {
  if (said.endsWith(OTHER_VARS)) return new Refusal(403, WORDS.forbidden);
  if (said.endsWith(BACKLOG_FULL)) return new Refusal(429, WORDS.backlog);
  return said.endsWith(REPLY_GONE) ? new Refusal(410, WORDS.replyGone) : undefined;
}
