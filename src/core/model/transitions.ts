// What the model's replies do to a run's state.
import type { Reservation } from '../budget/ledger';
import { restated } from '../conversation/transitions';
import { carriedPastSummary } from '../files/transitions';
import { afterCompaction } from '../guard/guard';
import type { ModelReply } from '../run/protocol';
import { bookOf, foundTokens, type RunState } from '../run/state';
import { runnerNote } from '../transcript/authors';
import { grown, textBytesOf, type ContextRef, type ContextSize } from '../transcript/context';
import { boundsOf, saidIn, withoutFacts, type Message, type Reply } from '../transcript/messages';
import type { ModelFault } from './faults';
import { afterStride, isKept, type Move } from './moves';

/** Counts the turn and, if the reply is usable, makes it part of the context. */
export function replied(state: RunState, reply: ModelReply, reservation: Reservation, move: Move): RunState {
  const counted = {
    ...state,
    turns: state.turns + 1,
    needed: undefined,
    stopDetails: reply.stopDetails ?? state.stopDetails,
    text: saidIn(reply) || state.text,
    container: reply.container ?? state.container,
  };
  if (!isKept(move)) return { ...counted, strikes: state.strikes + 1 };
  const size = grown(
    state.size,
    withoutFacts(state.pending),
    reply.content,
    reply.charge,
    reservation.tokens,
  );
  size.deferred &&= {
    ...size.deferred,
    referenced: size.deferred.referenced + foundTokens(state, state.pending),
  };
  return {
    ...counted,
    strikes: 0,
    maxTokens: afterStride(state, reply.charge?.output),
    size,
    context: reply.context,
    pending: [],
    steering: undefined,
    paused: move.kind === 'go-on',
  };
}

export const askedAgain = (
  state: RunState,
  { note, maxTokens }: { note?: Message; maxTokens?: number },
): RunState => ({
  ...state,
  pending: note ? [...state.pending, note] : state.pending,
  maxTokens: maxTokens ?? state.maxTokens,
});

/** For a reader: these messages follow the context, and no reply to them was accepted. */
export const leftUnanswered = (state: RunState, pending: Message[]): RunState => ({ ...state, pending });

/** Token counts do not carry over between models, so the bound is loosened. */
export function fellBack(state: RunState): RunState {
  const { bound, attached } = state.size;
  const { imageTokens } = boundsOf(state.rules.fallback ?? {});
  const size: ContextSize = {
    ...state.size,
    bound: bound + textBytesOf(state.size) + (attached?.images ?? 0) * imageTokens,
    unbilledBytes: undefined,
    uncounted: attached?.pdfs ? true : undefined,
  };
  return { ...state, onFallback: true, outage: undefined, size };
}

export const compacted = (state: RunState, context: ContextRef, size: ContextSize): RunState => ({
  ...state,
  context,
  size,
  pending: [...restated(state), ...carriedPastSummary(state, restated(state))],
  guard: afterCompaction(state.guard, bookOf(state)),
  // The summary may not say what is left, so the model is told again.
  reminded: undefined,
  summaryFailed: undefined,
  steering: undefined,
  paused: false,
});

/** The transcript is left as it was, for a resume. */
export const wrappedUp = (state: RunState, reply: Reply): RunState => ({
  ...state,
  turns: state.turns + 1,
  text: saidIn(reply) || state.text,
});

export const answerAccepted = (state: RunState): RunState => ({ ...state, repairs: 0 });

export const outOfRepairs = (state: RunState): boolean => state.repairs >= bookOf(state).replies.repairs;

/** When the repairs are used up, the count starts again for a resume. */
export const answerRejected = (state: RunState, problem: string): RunState => ({
  ...state,
  repairs: outOfRepairs(state) ? 0 : state.repairs + 1,
  pending: [runnerNote(bookOf(state).says.repairAnswer(problem))],
});

export const summaryFailed = (state: RunState): RunState => ({ ...state, summaryFailed: true });

export const providerFailed = (state: RunState, fault: ModelFault, now: number): RunState => ({
  ...state,
  outage: { since: state.outage?.since ?? now, fault, failedAt: now },
});

export const providerAnswered = (state: RunState): RunState => ({
  ...state,
  outage: undefined,
  losses: undefined,
});
