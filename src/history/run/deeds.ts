// What a run has done and been told since one of its turns, for a try that will not see those turns.
import { isCarried } from '../../core/run/input';
import type { Message } from '../../core/transcript/messages';
import { effectsIn, readRecord, type RecordedEffect } from '../files/fork-record';
import { journalsBack } from '../journal/executions';
import type { Journal } from '../journal/journal';
import type { Store } from '../store';
import { readRun } from './runs';
import { momentsOf } from './timeline';

/** As far back as Temporal has them. `pending` is what the run has yet to send. */
export async function deedsSince(
  store: Store,
  run: string,
  turns: number,
  pending: Message[],
): Promise<{ made: RecordedEffect[]; told: Message[] }> {
  const view = await readRun(store, run, { text: false });
  const state = view.state!;
  const journals: Journal[] = [];
  for await (const [journal, { input }] of journalsBack(store, view.journal.execution)) {
    journals.unshift(journal);
    if (isCarried(input) && turns > 0 && input.state.turns <= turns) break;
  }
  const moments = await momentsOf(run, state, journals, pending);
  const calls = moments.flatMap((each) =>
    'reply' in each && each.reply.turn > turns ? each.reply.calls : [],
  );
  const record = turns === 0 && state.forked && state.forkRules?.record;
  const ofSource = (record && (await readRecord(store, record))) || [];
  return {
    made: [...ofSource, ...(await effectsIn(store, calls, state))],
    told: moments.flatMap((each) => ('message' in each ? each.message : [])),
  };
}
