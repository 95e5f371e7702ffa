import { rewindDue } from '../src/core/conversation/replace';
import { stoppedBy } from '../src/core/conversation/stop';
import { isCrowded } from '../src/core/files/transitions';
import { nextEntry } from '../src/core/finishing/tries';
import { compactToFitDue, nextMove, turnsOfContext, type Move } from '../src/core/model/moves';
import { askedAgain, replied } from '../src/core/model/transitions';
import type { Fact } from '../src/core/run/facts';
import { outOfTurns } from '../src/core/run/limits';
import { reminderAdded } from '../src/core/run/reminders';
import { stopped, type Ending } from '../src/core/run/report';
import { compactionDue } from '../src/core/transcript/context';
import type { Reply } from '../src/core/transcript/messages';
import { nextMessage, readMessages } from './conversation/messages';
import { makeRoom, unlessAttachmentsFailed } from './files';
import { escalate, takeNamedModel } from './finishing';
import { acceptAnswer } from './model/answer';
import { askModel, fallBack, overrun } from './model/ask-model';
import { compact, compactToFit } from './model/compact';
import { waitOutOutage } from './model/gate';
import { stopShort } from './model/reserve';
import { readInbox } from './people/signals';
import { rewind } from './conversation/rewind';
import { stopIfReplaced } from './conversation/stop';
import { rollOver, type Rollover } from './rollover';
import type { Run, StepFacts } from './run';
import { useTools } from './tools/use-tools';

/** The agent: takes turns until one of them ends the run, or its history is long enough to start another. */
export async function loop(run: Run): Promise<Ending | Rollover> {
  run.markHistory();
  const early = run.state.conversation?.between && (await nextMessage(run));
  if (early) return early;
  for (;;) {
    let ending = await takeTurn(run);
    if (ending && nextEntry(run.state, ending)) ending = await escalate(run, ending);
    const outcome = ending ?? (run.rolloverDue() && (await rollOver(run)));
    if (outcome) return outcome;
  }
}

async function takeTurn(run: Run): Promise<Ending | undefined> {
  const replacement = rewindDue(run.state);
  // A message that is stopped still takes the other's place.
  if (replacement) return rewind(run, replacement);
  stopIfReplaced(run);
  if (run.state.modelDue) return takeNamedModel(run);
  const turns = run.isCurrent ? turnsOfContext(run.state) : run.state.turns;
  const { paused, size, rules, outage } = run.state;
  if (run.interruption) return run.interruption;
  if (run.turnsLeft <= 0) return outOfTurns(rules.limits);
  const waited = outage ? await waitOutOutage(run, outage) : 'ready';
  if (waited !== 'ready') return waited;
  if (!paused && compactionDue(size, rules.context.compactAtTokens, run.book.compaction)) return compact(run);

  if (!paused && compactToFitDue(run.state, run.savingForWrapUp, turns)) return compactToFit(run);

  run.apply(reminderAdded);
  readMessages(run);
  if (!paused && isCrowded(run.state)) return makeRoom(run);
  readInbox(run);

  // Dollars and tokens are checked in here, before every attempt.
  const answer = await askModel(run);
  if ('ending' in answer) return unlessAttachmentsFailed(run, answer.ending);
  if ('later' in answer) return undefined;
  if ('tooLong' in answer) return makeRoom(run, { overflowed: true });

  const move = nextMove(run.state, answer.reply, answer.reservation);
  run.apply(replied, answer.reply, answer.reservation, move);
  run.step(stepFor(move, answer.reply));
  const overspent = overrun(run, answer);
  if (move.kind === 'tools') return useTools(run, move.calls, answer.reply.tooDeep, overspent);
  if (overspent) return overspent;

  switch (move.kind) {
    case 'answer':
      return acceptAnswer(run);
    case 'refused':
      return fallBack(run, 'refusal') ? undefined : stopped('refusal', { code: 'model-refused' });
    case 'end':
      return move.ending;
    case 'short':
      return stopShort(run, move.shortfall);
    case 'compact':
      return compact(run, { overflowed: true });
    case 'ask-again':
      run.apply(askedAgain, move);
      return undefined;
    case 'interrupted':
      return stoppedBy(run.state.stop);
    case 'go-on':
      return undefined;
  }
}

function stepFor(move: Move, { stopReason }: Reply): StepFacts {
  if (move.kind === 'ask-again') return { kind: 'model', decision: 'retry', fact: move.why };
  const fact: Fact =
    move.kind === 'tools'
      ? { code: 'calls', tools: move.calls.map(({ name }) => name) }
      : { code: 'replied', stopReason };
  return { kind: 'model', decision: 'continue', fact };
}
