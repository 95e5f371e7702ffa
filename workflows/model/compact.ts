import { canShrink, keepsTask } from '../../src/core/files/transitions';
import { compacted, summaryFailed } from '../../src/core/model/transitions';
import { attachmentRules } from '../../src/core/rulebook';
import type { Fact } from '../../src/core/run/facts';
import type { ModelReply } from '../../src/core/run/protocol';
import { stopped, type Ending } from '../../src/core/run/report';
import type { SideRequest } from '../../src/core/transcript/context';
import { textOf } from '../../src/core/transcript/messages';
import type { Run } from '../run';
import { askModel, overrun } from './ask-model';

const OUT_OF_CONTEXT = stopped('context', { code: 'out-of-context' });

/** Replaces the conversation with the task and a summary. `overflowed` says that the whole no longer fits. */
export async function compact(run: Run, { overflowed = false } = {}): Promise<Ending | undefined> {
  if (!canShrink(run.state)) return OUT_OF_CONTEXT;
  let tooLong = overflowed;
  const requests = summaryRequests(run);
  for (const side of requests) {
    if (tooLong && !side.excerptBytes) continue;
    const answer = await askModel(run, side);
    const isTooDear = 'ending' in answer && answer.ending.reason === 'budget';
    // A shorter excerpt may fit the money that is left.
    if (isTooDear && side.excerptBytes && side !== requests.at(-1) && run.isCurrent) continue;
    if ('ending' in answer) return answer.ending;
    if ('later' in answer) return undefined;
    if ('tooLong' in answer) {
      tooLong = true;
      continue;
    }
    const usable = takeSummary(run, answer.reply, { code: 'compacted' });
    const overspent = overrun(run, answer);
    if (usable || overspent) return overspent;
  }
  return OUT_OF_CONTEXT;
}

/** The same, to make the next calls cheaper. Only the way that reads the cache is tried, and a failure changes nothing. */
export async function compactToFit(run: Run): Promise<Ending | undefined> {
  const answer = await askModel(run, summaryRequests(run)[0]);
  if ('later' in answer) return undefined;
  const usable = 'reply' in answer && takeSummary(run, answer.reply, { code: 'compacted', forBudget: true });
  if (!usable) run.apply(summaryFailed);
  return 'reply' in answer ? overrun(run, answer) : undefined;
}

function takeSummary(run: Run, { stopReason, content, context, size }: ModelReply, done: Fact): boolean {
  const usable = size !== undefined && stopReason === 'end_turn' && textOf(content) !== '';
  if (usable) run.apply(compacted, context, size);
  run.step({
    kind: 'model',
    decision: usable ? 'continue' : 'retry',
    fact: usable ? done : { code: 'no-summary', stopReason },
  });
  return usable;
}

/** The ways to ask, from the cheapest to the surest. */
function summaryRequests({ book, state }: Run): SideRequest[] {
  const { says, compaction } = book;
  const { comesLater, summarised } = attachmentRules(book).says;
  const standIns = { unsent: comesLater, first: keepsTask(state) ? undefined : summarised };
  const summary: SideRequest = {
    purpose: 'summary',
    instruction: says.summarise,
    forbidTools: true,
    standIns,
    listsCopies: state.rules.context.pageResults,
    format: state.rules.format,
  };
  const excerpts = compaction.excerptBytes.map((excerptBytes) => ({ ...summary, excerptBytes }));
  return [{ ...summary, forbidTools: false }, summary, ...excerpts];
}
