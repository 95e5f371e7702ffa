import { compactionDue, grown } from '../src/core/context';
import { outOfTurns } from '../src/core/limits';
import { isKept, nextMove, saidIn, type Move } from '../src/core/replies';
import { stopped, type Ending } from '../src/core/report';
import { acceptAnswer } from './answer';
import { askModel, fallBack, overrun, type Answer } from './ask-model';
import { compact } from './compact';
import { readInbox } from './inbox';
import { rollOver, rolloverWatch } from './rollover';
import type { Run } from './run';
import { useTools } from './use-tools';

/** The agent: takes turns until one of them ends the run. */
export async function loop(run: Run): Promise<Ending> {
  const rolloverDue = rolloverWatch(run);
  for (;;) {
    const ending = await takeTurn(run);
    if (ending) return ending;
    if (rolloverDue()) await rollOver(run);
  }
}

async function takeTurn(run: Run): Promise<Ending | undefined> {
  const { state } = run;
  const { limits, context } = state.rules;
  if (run.interruption) return run.interruption;
  if (run.turnsLeft <= 0) return outOfTurns(limits);
  if (!state.paused && compactionDue(state.size, context.compactAtTokens)) return compact(run, false);

  readInbox(run);

  // Dollars and tokens are checked in here, before every attempt.
  const answer = await askModel(run);
  if ('ending' in answer) return answer.ending;
  if ('tooLong' in answer) return compact(run, true);

  const move = nextMove(state, answer.reply, answer.reservation);
  takeReply(run, answer, move);
  const overspent = overrun(run, answer);
  if (move.kind === 'tools') return useTools(run, move.calls, overspent);
  if (overspent) return overspent;

  switch (move.kind) {
    case 'answer':
      return acceptAnswer(run);
    case 'refused':
      return fallBack(run, 'a refusal') ? undefined : stopped('refusal', 'The model refused to go on.');
    case 'end':
      return move.ending;
    case 'short':
      return run.stopShort(move.shortfall);
    case 'compact':
      return compact(run, true);
    case 'ask-again':
      if (move.note) state.pending = [...state.pending, move.note];
      state.maxTokens = move.maxTokens ?? state.maxTokens;
      return undefined;
    case 'go-on':
      return undefined;
  }
}

/** Counts the turn and, if the reply is usable, makes it part of the context. */
function takeReply(run: Run, { reply, reservation }: Answer, move: Move): void {
  const { state } = run;
  state.turns += 1;
  state.needed = undefined;
  state.stopDetails = reply.stopDetails ?? state.stopDetails;
  state.text = saidIn(reply) || state.text;
  state.strikes = isKept(move) ? 0 : state.strikes + 1;
  if (isKept(move)) {
    state.size = grown(state.size, state.pending, reply.content, reply.charge, reservation.tokens);
    state.context = reply.context;
    state.pending = [];
    state.paused = move.kind === 'go-on';
  }
  if (move.kind === 'ask-again') run.step({ kind: 'model', decision: 'retry', message: move.why });
  else
    run.step({
      kind: 'model',
      decision: 'continue',
      message:
        move.kind === 'tools' ? `calls ${move.calls.map(({ name }) => name).join(', ')}` : reply.stopReason,
    });
}
