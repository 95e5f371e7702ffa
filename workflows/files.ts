import { attachmentsIn } from '../src/core/files/attachments';
import { canShrink, toolAttachments, toolAttachmentsRefused } from '../src/core/files/transitions';
import { attachmentRules } from '../src/core/rulebook';
import type { Ending } from '../src/core/run/report';
import { compact } from './model/compact';
import type { Run } from './run';

/** For a request that is too large. What tools attached is given up only once a summary has not made room for it. */
export async function makeRoom(run: Run, { overflowed = false } = {}): Promise<Ending | undefined> {
  if (!canShrink(run.state) && refuseToolAttachments(run, attachmentRules(run.book).says.tooLarge))
    return undefined;
  // A summary is asked for without the new attachments, so the whole may fit after all.
  return compact(run, { overflowed: overflowed && attachmentsIn(run.state.pending).length === 0 });
}

/** A request that was turned down may pass without what tools attached, and the model can work around that. */
export const unlessAttachmentsFailed = (run: Run, ending: Ending): Ending | undefined =>
  ending.reason === 'validation' && refuseToolAttachments(run, ending.message) ? undefined : ending;

function refuseToolAttachments(run: Run, why: string): boolean {
  if (toolAttachments(run.state).length === 0) return false;
  run.apply(toolAttachmentsRefused, why);
  run.note({ code: 'files-left-out', text: why }, 'retry');
  return true;
}
