// What `authorize` returns.
import { z } from 'zod';
import { varsToSend } from '../agent/vars';
import { UsageError } from '../core/errors';
import { runOf } from '../core/ids';

/** What a caller may use: one conversation, to read, to send to, and to decide the calls of. */
export interface ChatAccess {
  /** The id of the conversation. Make it from the user's id and the chat's, so that nobody can name another's. */
  id: string;
  vars?: object;
  /** Who the caller is, for the record of a decision. */
  by?: string;
  /** Lets the caller approve calls. By default someone else must, and the stream stays open for that. */
  mayApprove?: boolean;
}

/** Strict, since a whole user is no conversation. */
const access = z.strictObject({
  id: z.string().refine((id) => id !== '' && runOf(id) === id, "expected a conversation's id"),
  vars: z.unknown().optional(),
  by: z.string().nullish(),
  mayApprove: z.boolean().nullish(),
});

export function accessOf(given: ChatAccess): ChatAccess {
  const cannot = 'Cannot use what authorize returned';
  const { data, error } = access.safeParse(given);
  if (error) {
    const problems = error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; ');
    throw new UsageError(`${cannot} (${problems}). Return { id, vars, by, mayApprove }, or nothing.`);
  }
  return {
    id: data.id,
    vars: varsToSend(data.vars, cannot),
    by: data.by ?? undefined,
    mayApprove: data.mayApprove === true,
  };
}
