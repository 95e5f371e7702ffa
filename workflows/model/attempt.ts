import { NO_CHARGE } from '../../src/core/budget/cost';
import { spent, type Reservation } from '../../src/core/budget/ledger';
import { formatNano } from '../../src/core/budget/money';
import type { ModelFault } from '../../src/core/model/faults';
import { mayRisk } from '../../src/core/model/outage';
import { FORMAT } from '../../src/core/run/format';
import { overbilled } from '../../src/core/run/limits';
import { capped, lostToOutage, reserved, settled, writtenOff } from '../../src/core/run/money';
import type {
  LiveText,
  ModelAttempt,
  ModelOutcome,
  ModelReply,
  ModelRequest,
} from '../../src/core/run/protocol';
import type { Ending } from '../../src/core/run/report';
import { routeOf } from '../../src/core/run/state';
import type { SideRequest } from '../../src/core/transcript/context';
import { factsOf, withoutFacts, type Message } from '../../src/core/transcript/messages';
import { recall } from '../retry';
import type { Run } from '../run';
import { awaitBill, waitForBills } from '../conversation/stop';
import { SEND_BATCH_MS, waitForBatch } from './batch';
import { ticketFor, tooCostly, waitForTurn } from './gate';
import { reserver, stopShort } from './reserve';

export interface Answer {
  reply: ModelReply;
  reservation: Reservation;
}

type Failure = { fault: ModelFault; certain?: boolean; said?: string };

export type Attempted = Answer | Failure | { ending: Ending } | { later: true };

/** Gives a function that makes one attempt at a request: it reserves before the call, and settles after it. */
export function attempter(
  run: Run,
  messages: Message[],
  side?: SideRequest,
): (name: string) => Promise<Attempted> {
  const { rules, onFallback, context } = run.state;
  // The fallback may not take the same levels of effort.
  const request = {
    messages: withoutFacts(messages),
    // The model's own cap is already in `maxTokens`.
    route: { ...routeOf(run.state), outputTokens: undefined },
    effort: onFallback ? undefined : rules.effort,
    reasoning: run.state.conversation?.reasoning,
    aside: side,
  };
  const reserve = reserver(run, { ...request, context });
  const ticket = ticketFor(run);
  let seenTokens = 0;

  return async (name) => {
    for (;;) {
      const reservation = await reserve(seenTokens);
      if (run.interruption) return { ending: run.interruption };
      if ('fault' in reservation) return reservation;
      // What is held for stopped calls is mostly about to come back.
      if (run.state.billsDue && ('limit' in reservation || reservation.loweredBy)) {
        await waitForBills(run, () => run.state.stop !== undefined);
        continue;
      }
      if ('limit' in reservation) return { ending: stopShort(run, reservation) };
      const { losses, rules } = run.state;
      if (losses && !mayRisk(losses, reservation.nano, rules.retries.transient))
        return { ending: tooCostly(run, losses) };

      const sent = { ...request, facts: factsOf(messages), ticket };
      const outcome = await call(run, sent, reservation, name);
      if ('fault' in outcome) seenTokens = outcome.fault.promptTokens ?? seenTokens;
      charge(run, reservation, outcome, seenTokens);
      if ('reply' in outcome) return { reply: outcome.reply, reservation };
      const kept = run.state.stop && outcome.said && !side && (await keep(run, sent, outcome.said));
      if (kept) return { reply: kept, reservation };
      if (!outcome.fault.held) return outcome;
      if (run.state.outage) return { later: true };
      const fault = await waitForTurn(run, ticket);
      if (fault) return { fault };
    }
  };
}

type Request = Omit<ModelRequest, 'context'> & Pick<ModelAttempt, 'facts' | 'ticket'>;

function attemptAt(run: Run, request: Request, maxTokens: number, deadlineMs: number): ModelAttempt {
  const { timeouts, soft } = run.state.rules;
  return {
    checkpoint: run.checkpoint(),
    ...request,
    steersRead: run.steersRead,
    messagesRead: run.state.conversation?.read,
    maxTokens,
    deadlineMs,
    idleMs: (run.state.onFallback && timeouts.fallbackIdleMs) ?? timeouts.idleMs,
    soft: soft || undefined,
    paused: run.state.paused || undefined,
    earlierRules: run.book.writtenCall ? undefined : true,
    format: run.isCurrent ? FORMAT : undefined,
  };
}

/** Makes a reply of what the last heartbeat of a lost attempt carried. It costs nothing. */
async function keep(run: Run, request: Request, said: string): Promise<ModelReply | undefined> {
  const attempt = { ...attemptAt(run, request, 0, run.state.rules.timeouts.callMs), said };
  const outcome = await run.runtime.runAtMostOnce(
    'callModel',
    attempt,
    'keep what was said',
    attempt.deadlineMs,
  );
  return 'reply' in outcome ? outcome.reply : undefined;
}

async function call(
  run: Run,
  request: Request,
  reservation: Reservation,
  name: string,
): Promise<{ reply: ModelReply } | Failure> {
  const { timeouts } = run.state.rules;
  const { maxTokens, nano } = reservation;
  run.showProgress();
  if (run.books.turnPage()) run.showDaybook();
  run.apply(reserved, reservation);
  run.books.hold(nano);
  const deadlineMs = request.route.batch ? SEND_BATCH_MS : Math.min(timeouts.callMs, run.timeLeftMs);
  let outcome = await run.runtime.runAtMostOnce(
    'callModel',
    attemptAt(run, request, maxTokens, deadlineMs),
    `${name}, reserved ${formatNano(nano)}`,
    deadlineMs,
  );
  if ('lost' in outcome) outcome = await recall<'callModel'>(run, outcome);
  if ('batch' in outcome) outcome = await waitForBatch(run, outcome);
  if (run.state.outage && 'fault' in outcome && (outcome.fault.outage || outcome.fault.held)) run.skipTime();
  else run.countWork(outcome.elapsedMs);
  if (!('lost' in outcome)) return outcome;
  const { atMost, text, offset } = (outcome.details ?? {}) as Pick<ModelFault, 'atMost'> & Partial<LiveText>;
  const message = run.book.says.workerLost(outcome.lost);
  const said = offset ? `…${text}` : text;
  return { fault: { errorClass: 'worker_lost', message, atMost }, certain: outcome.certain, said };
}

/** Swaps a reservation for its charge or, where the bill is unknown, for the most that it can be. */
function charge(run: Run, reservation: Reservation, outcome: ModelOutcome, promptTokens: number): void {
  const before = spent(run.state.ledger);
  const { billFollows } = outcome;
  const billed = 'reply' in outcome ? outcome.reply.charge : outcome.fault.unbilled && NO_CHARGE;
  const atMost = 'fault' in outcome ? outcome.fault.atMost : billFollows?.atMost;
  run.books.settleCall(() => {
    if (billed) run.apply(settled, reservation, billed);
    else if (atMost) run.apply(capped, reservation, atMost);
    else run.apply(writtenOff, reservation, promptTokens);
  });
  const after = spent(run.state.ledger);
  const cost = after.nano - before.nano + reservation.nano;
  if (billFollows) {
    const tokens = after.tokens - before.tokens + reservation.tokens;
    if (cost > reservation.nano) run.family.brake(overbilled(cost, reservation.nano));
    return awaitBill(run, billFollows.attempt, { nano: cost, tokens });
  }
  const { agent, rules } = run.state;
  run.runtime.count('spend_nanodollars', cost, { agent, model: routeOf(run.state).model });
  if ('reply' in outcome || cost === 0 || !run.isCurrent) return;
  if (outcome.fault.outage && rules.timeouts.outageMs) run.apply(lostToOutage, cost);
  if (cost > reservation.nano && !rules.soft) run.family.brake(overbilled(cost, reservation.nano));
}
