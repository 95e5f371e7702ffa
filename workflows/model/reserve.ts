import { worstCase } from '../../src/core/budget/cost';
import {
  quote,
  roomFor,
  type PlannedCall,
  type Reservation,
  type Shortfall,
} from '../../src/core/budget/ledger';
import { toUsd } from '../../src/core/budget/money';
import { runOf } from '../../src/core/ids';
import type { ModelFault } from '../../src/core/model/faults';
import { stakeOf } from '../../src/core/model/outage';
import { jobRoom, outOfRoom, ownRoom, roomInJob, roomOf } from '../../src/core/run/limits';
import { fellShort } from '../../src/core/run/money';
import type { ModelRequest } from '../../src/core/run/protocol';
import { stopped, type Ending } from '../../src/core/run/report';
import { borrowFromJob } from '../job/item';
import { borrow, poolRefusal } from '../pool/borrow';
import type { Run } from '../run';
import { PromptSize } from './prompt-size';

/** A loose bound is counted once its slack is over both this share of the reservation, and this of the money at hand. */
const SLACK = { ofReservation: 1 / 4, ofRoom: 1 / 10 };

/** Quotes the attempts at one request. The prompt is counted if it has a new PDF, or its loose bound would cost the run. */
export function reserver(
  run: Run,
  request: ModelRequest,
): (atLeast: number) => Promise<Reservation | Shortfall | { fault: ModelFault }> {
  const { maxTokens } = run.state;
  const { usefulOutputTokens, wrapUp } = run.book.budget;
  const size = new PromptSize(run, request);

  return async (atLeast) => {
    const call = (tokens = size.tokens): PlannedCall => ({
      price: request.route.price,
      promptTokens: Math.max(tokens, atLeast),
      maxTokens,
      leastTokens: usefulOutputTokens,
      thenWrapUp: run.savingForWrapUp ? wrapUp : undefined,
    });
    const countsFirst = size.mustCount || (run.isCurrent && !size.isCounted && isDear(run, call(), size));
    let failure = countsFirst ? await size.count() : undefined;
    if (failure && size.mustCount) return failure;

    const loose = await funded(run, call());
    if (size.isCounted || !('limit' in loose || loose.loweredBy)) return cautious(run, call(), loose);
    failure ??= await size.count();
    if (!failure) return cautious(run, call(), await funded(run, call()));
    // A prompt that cannot be counted in an outage may well fit once it can.
    const mayFit = !run.isCurrent || !('limit' in quote(ownRoom(run.state), call(size.atBest)));
    return 'limit' in loose && run.state.rules.timeouts.outageMs && mayFit
      ? failure
      : cautious(run, call(), loose);
  };
}

/** What is reserved is lost with the call, and what is borrowed keeps other runs waiting. */
function isDear({ state }: Run, { price, promptTokens, maxTokens }: PlannedCall, { atBest }: PromptSize) {
  const loose = worstCase(price, promptTokens, maxTokens);
  const slack = loose - worstCase(price, atBest, maxTokens);
  return slack > Math.max(loose * SLACK.ofReservation, roomOf(state).nano * SLACK.ofRoom);
}

/** After a failure that was charged, the next attempt asks for a shorter reply, so that an outage costs less. */
function cautious(run: Run, call: PlannedCall, quoted: Reservation | Shortfall): Reservation | Shortfall {
  const { losses } = run.state;
  if (!losses || 'limit' in quoted) return quoted;
  const alone = { ...call, maxTokens: quoted.maxTokens, thenWrapUp: undefined };
  const least = roomFor({ ...alone, maxTokens: Math.min(alone.maxTokens, alone.leastTokens) }).nano;
  const lower = quote({ nano: Math.max(stakeOf(losses), least), tokens: Infinity }, alone) as Reservation;
  return lower.loweredBy ? { ...lower, loweredBy: undefined, isCautious: true } : quoted;
}

/** Quotes a call within the run's own limits, and then within what its job and its pool will lend. */
async function funded(run: Run, call: PlannedCall): Promise<Reservation | Shortfall> {
  const costAt = (maxTokens: number) => roomFor({ ...call, maxTokens }).nano;
  const termsFor = ({ maxTokens }: Reservation) => ({
    want: costAt(maxTokens),
    atLeast: costAt(Math.min(maxTokens, call.leastTokens)),
  });
  const own = quote(ownRoom(run.state), call);
  if (run.state.job && !('limit' in own)) await borrowFromJob(run, termsFor(own));
  const inJob = quote(roomInJob(run.state), call);
  if (run.state.rules.pool === undefined || 'limit' in inJob) return withBlame(inJob, own);
  await borrow(run, termsFor(inJob));
  return withBlame(quote(roomOf(run.state), call), own);
}

function withBlame(lent: Reservation | Shortfall, own: Reservation | Shortfall): Reservation | Shortfall {
  const byLoan = 'maxTokens' in lent && 'maxTokens' in own && lent.maxTokens < own.maxTokens;
  return byLoan ? { ...lent, byLoan } : lent;
}

/** Stops on dollars or tokens, and keeps the sum for a resume to check. */
export function stopShort(run: Run, shortfall: Shortfall): Ending {
  const { ledger, rules, job } = run.state;
  const { limit, needed, byLoan } = shortfall;
  if (run.savingForWrapUp || !rules.wrapUp) run.apply(fellShort, needed);
  const loanIsShort = limit === 'budget' && (byLoan ?? needed.nano <= ownRoom(run.state).nano);
  if (loanIsShort && job && needed.nano > jobRoom(run.state)) {
    const sums = { leftUsd: run.grant && toUsd(run.grant.left), neededUsd: toUsd(needed.nano) };
    return stopped('budget', { code: 'job-short', job: runOf(job.id), ...sums });
  }
  return loanIsShort && rules.pool !== undefined
    ? stopped('budget', poolRefusal(run, needed.nano))
    : outOfRoom(ledger, rules.limits, shortfall);
}
