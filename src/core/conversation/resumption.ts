// A stop or a failure leaves a conversation open, so it is resumed by a signal.
import { STOP_REASONS } from '../guard/diagnosis';
import { traceparentIn } from '../ids';
import { isRecord } from '../json';
import { nameIn } from '../people/acts';
import { movedToPool } from '../run/money';
import type { Report } from '../run/report';
import type { RunLimits } from '../run/rules';
import type { RunState } from '../run/state';
import { outageSet, resumed, takenUp } from '../run/transitions';
import { areLimits, sentIn, type Sent } from './messages';
import { messageTaken, reopened } from './transitions';

/** What a resume changes, as the signal `resume` carries it. */
export interface Resumption {
  /** New totals. */
  limits?: Partial<RunLimits>;
  /** Is answered in place of the message that had no answer. */
  message?: Sent;
  pool?: string;
  outageMs?: number;
  model?: string;
  /** The span of whoever resumed it. */
  traceparent?: string;
  by?: string;
}

/** Undefined if the signal, which may have been typed into the Temporal UI, cannot be read. It needs no input. */
export function resumptionIn(input: unknown): Resumption | undefined {
  if (input === undefined || input === null) return {};
  if (!isRecord(input)) return undefined;
  const { limits, message, pool, outageMs, model, traceparent, by, ...unknown } = input;
  const sent = message === undefined ? undefined : sentIn(message);
  const isSound =
    Object.keys(unknown).length === 0 &&
    (limits === undefined || areLimits(limits)) &&
    !(sent && 'problem' in sent) &&
    (pool === undefined || (typeof pool === 'string' && pool !== '')) &&
    (model === undefined || (typeof model === 'string' && model !== '')) &&
    (outageMs === undefined || (typeof outageMs === 'number' && outageMs >= 0));
  if (!isSound) return undefined;
  return {
    limits,
    message: sent,
    pool,
    outageMs,
    model,
    traceparent: traceparentIn({ traceparent }),
    by: nameIn(by),
  };
}

type Ended = Pick<Report, 'status' | 'reason'>;

/** How the latest reply of an open conversation ended, given that it had no answer. */
export function endingOf({ conversation }: RunState): Ended {
  const reason = conversation?.endedAs as Report['reason'];
  return { status: STOP_REASONS.some((stop) => stop === reason) ? 'stopped' : 'failed', reason };
}

/** The state that a resume starts from, for any run. In one that is no conversation, a message is a steer. */
export function takenUpWith(before: RunState, ended: Ended, changes: Resumption): RunState {
  const { limits = {}, message, pool, outageMs, model } = changes;
  let state =
    before.conversation && message
      ? messageTaken(reopened(takenUp(before, limits)), message)
      : resumed(before, ended, limits, message?.content as string | undefined);
  if (model !== undefined) {
    // A conversation's new message is a task of its own, and no second try at the last.
    state = {
      ...state,
      needed: undefined,
      modelDue: { model, after: state.conversation?.between ? undefined : ended.reason },
    };
  }
  if (pool !== undefined) state = movedToPool(state, pool);
  return outageMs === undefined ? state : outageSet(state, outageMs);
}
