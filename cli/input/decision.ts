import type { DecidedCall } from '../../src/client/decide';
import { approvalText, UNCONFIRMED_DECISION } from '../output/render';
import { colors, tell } from '../output/terminal';
import { acknowledge, type Session } from '../session';
import type { CommonFlags } from './flags';

/** How `approve`, `deny` and `answer` end. */
export async function acknowledgeDecision(
  session: Session,
  id: string,
  verb: 'Approved' | 'Denied' | 'Answered',
  decided: DecidedCall,
  flags: CommonFlags,
): Promise<void> {
  const { confirmed } = decided;
  await acknowledge(session, id, `${verb} ${approvalText(decided)}`, flags, { confirmed });
  if (!confirmed) tell(UNCONFIRMED_DECISION, colors.yellow);
}
