// Calls of tools that have no code, and that someone answers.
import type { Decided } from '../../src/core/people/decisions';
import { callAttempted, callCounted } from '../../src/core/run/calls';
import { alreadyDone, sideEffectOf } from '../../src/core/tools/effects';
import { cutResult, errorResult, notReached, refusal, type ToolResult } from '../../src/core/tools/results';
import type { Run } from '../run';
import { screen, shape } from '../tools/results';
import type { TurnCall } from '../tools/turn-call';
import { askPerson, type Question } from './ask-person';

/** Gives each call its answer. False if a new message came first. */
export async function awaitAnswers(run: Run, group: TurnCall[], turn: TurnCall[]): Promise<boolean> {
  const { says, people } = run.book;
  const { effects, context, turns } = run.state;
  const questions: Question[] = [];
  for (const turnCall of group) {
    const { call, tool, fingerprints, shown: input } = turnCall;
    const sideEffect = sideEffectOf(
      effects,
      tool!.effect,
      fingerprints,
      `${context.runId} ${turns} ${call.id}`,
    );
    const isOnce = sideEffect.effect === 'once';
    const isTwin = questions.some((other) =>
      other.turnCall.fingerprints.some((key) => fingerprints.includes(key)),
    );
    if (alreadyDone(effects, sideEffect) || (isOnce && isTwin))
      turnCall.blocked ??= refusal(says, 'repeated', says.onlyOnce);
    const settled = turnCall.recorded ?? turnCall.blocked;
    if (settled) shape(run, turnCall, settled);
    else
      questions.push({
        turnCall,
        input,
        waitMs: tool!.timeoutMs,
        sideEffect: isOnce ? sideEffect : undefined,
      });
  }
  if (questions.length === 0 || run.interruption) return true;

  const { decisions, withdrawn, wereShown } = await askPerson(run, turn, 'answer', questions);
  for (const [at, { turnCall, waitMs, sideEffect }] of questions.entries()) {
    const decided = decisions[at];
    // Whoever was asked may have acted without saying so.
    const isInDoubt = !decided && sideEffect && wereShown && run.isCurrent;
    if (!decided && withdrawn && !isInDoubt) continue;
    const unanswered = run.interruption
      ? notReached(says)
      : refusal(says, 'unanswered', people.unanswered(waitMs));
    const doubted = errorResult({ errorClass: 'unknown', message: people.mayHaveActed }, 'unsure');
    const result = decided ? await resultOf(run, turnCall, decided, turn) : isInDoubt ? doubted : unanswered;
    if (sideEffect) run.apply(callAttempted, sideEffect, decided ? result : { status: 'ok', text: '' });
    shape(run, turnCall, result);
  }
  return !withdrawn;
}

async function resultOf(
  run: Run,
  turnCall: TurnCall,
  { answer, reason }: Decided,
  turn: TurnCall[],
): Promise<ToolResult> {
  const { says } = run.book;
  if (!answer) return refusal(says, 'denied', says.denied(reason));
  run.apply(callCounted);
  const { text, isError } = answer;
  const given = isError
    ? errorResult({ errorClass: 'unknown', message: text })
    : { status: 'ok' as const, text };
  return cutResult(await screen(run, turnCall, given, turn), run.state.rules.context.resultBytes, run.book);
}
