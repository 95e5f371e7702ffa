import { textOf } from '../src/core/messages';
import { NEW_GUARD } from '../src/core/guard';
import type { Aside } from '../src/core/protocol';
import { stopped, type Ending } from '../src/core/report';
import { askModel, overrun } from './ask-model';
import type { Run } from './run';

const INSTRUCTION =
  'The conversation is about to be replaced by the task and your summary of it. Call no tool. Write that summary now: ' +
  'what is done, including every side effect; what was found, with exact names and figures; what failed; ' +
  'what a person has asked since the task; and what is left to do.';

const summary = (options: Partial<Aside>): Aside => ({
  purpose: 'summary',
  instruction: INSTRUCTION,
  forbidTools: true,
  ...options,
});

const WHOLE = [summary({ forbidTools: false }), summary({})];
const EXCERPTS = [200_000, 50_000, 12_000].map((excerptBytes) => summary({ excerptBytes }));

const OUT_OF_CONTEXT = stopped(
  'context',
  "The conversation does not fit the model's context, even when compacted. Shorten the task or the tools' results.",
);

/** Replaces the conversation with the task and a summary. `overflowed` says that the whole no longer fits. */
export async function compact(run: Run, overflowed: boolean): Promise<Ending | undefined> {
  const { state } = run;
  // With no reply since the context was fresh, there is nothing left to take out.
  if (state.size.tokens === 0) return OUT_OF_CONTEXT;
  let tooLong = overflowed;
  for (const aside of [...WHOLE, ...EXCERPTS]) {
    if (tooLong && !aside.excerptBytes) continue;
    const answer = await askModel(run, aside);
    if ('ending' in answer) return answer.ending;
    if ('tooLong' in answer) {
      tooLong = true;
      continue;
    }
    const { stopReason, content, context, size } = answer.reply;
    const usable = size && stopReason === 'end_turn' && textOf(content) !== '';
    // The model will have to read things again, and that is no loop.
    if (usable) Object.assign(state, { context, size, pending: [], guard: NEW_GUARD, paused: false });
    run.step({
      kind: 'model',
      decision: usable ? 'continue' : 'retry',
      message: usable ? 'compacted the context' : `no summary (${stopReason})`,
    });
    const overspent = overrun(run, answer);
    if (usable || overspent) return overspent;
  }
  return OUT_OF_CONTEXT;
}
