import { worstCase } from '../../src/core/budget/cost';
import {
  quote,
  roomFor,
  type PlannedCall,
  type Reservation,
  type Shortfall,
} from '../../src/core/budget/ledger';
import { toUsd } from '../../src/core/budget/money';
import { attachmentsIn, loadOf, type Attachment } from '../../src/core/files/attachments';
import { runOf } from '../../src/core/ids';
import { isRecord } from '../../src/core/json';
import type { ModelFault } from '../../src/core/model/faults';
import { withinModel } from '../../src/core/model/moves';
import { stakeOf } from '../../src/core/model/outage';
import { jobRoom, outOfRoom, ownRoom, roomInJob, roomOf } from '../../src/core/run/limits';
import { fellShort } from '../../src/core/run/money';
import type { ModelRequest, OutputOf } from '../../src/core/run/protocol';
import { stopped, type Ending } from '../../src/core/run/report';
import type { ModelRoute } from '../../src/core/run/rules';
import { foundTokens } from '../../src/core/run/state';
import { sentence, sizeOf } from '../../src/core/text';
import { runnerNote } from '../../src/core/transcript/authors';
import { asSent, contextBound } from '../../src/core/transcript/context';
import { boundsOf, tokenBound } from '../../src/core/transcript/messages';
import { borrowFromJob } from '../job/item';
import { borrow, poolRefusal } from '../pool/borrow';
import type { Run } from '../run';

/** A loose bound is counted once its slack is over both this share of the reservation, and this of the money at hand. */
const SLACK = { ofReservation: 1 / 4, ofRoom: 1 / 10 };

/** Quotes the attempts at one request. The prompt is counted if it has a new PDF, or its loose bound would cost the run. */
export function reserver(
  run: Run,
  request: ModelRequest,
): (atLeast: number) => Promise<Reservation | Shortfall | { fault: ModelFault }> {
  const maxTokens = withinModel(run.state);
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
export async function funded(run: Run, call: PlannedCall): Promise<Reservation | Shortfall> {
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

// How many tokens a request may have: a bound that holds for any text, or the provider's own count.

/** English takes more than this, and hardly any text less. */
const FEWEST_TOKENS_A_BYTE = 1 / 8;

type Failure = { fault: ModelFault };
type Age = NonNullable<ModelFault['attachment']>;

/** A soft limit promises no bound, and the API cannot count a request that has server tools. */
export const tokensPerByte = (run: Run, route: ModelRoute): number =>
  run.isCurrent && !run.state.rules.soft ? boundsOf(route).tokensPerByte : 1;

export class PromptSize {
  /** Never below the truth. */
  tokens: number;
  /** What a count could at best bring that down to. */
  readonly atBest: number;
  isCounted = false;
  private unboundedPdf?: Age;

  constructor(
    private readonly run: Run,
    private readonly request: ModelRequest,
  ) {
    this.tokens = boundOf(run, request, tokensPerByte(run, request.route));
    this.atBest = Math.max(0, Math.floor(boundOf(run, request, FEWEST_TOKENS_A_BYTE)));
    this.unboundedPdf = unboundedPdf(run, request);
  }

  /** No size bounds the tokens of a PDF, so a request with a new one must be counted. */
  get mustCount(): boolean {
    return this.unboundedPdf !== undefined;
  }

  /** Gives the fault that kept it from counting, where that matters. */
  async count(): Promise<Failure | undefined> {
    const { run, request, unboundedPdf: pdf } = this;
    const tokens = await (pdf
      ? countPdfs(run, request, pdf)
      : run.runtime.runFree('countTokens', request, 'count the prompt'));
    if (isRecord(tokens)) return tokens;
    const { factor, tokens: extra } = run.book.budget.countMargin;
    if (tokens) this.tokens = Math.min(pdf ? Infinity : this.tokens, Math.ceil(tokens * factor) + extra);
    [this.isCounted, this.unboundedPdf] = [true, undefined];
    return undefined;
  }
}

function boundOf(run: Run, { route, messages: given, aside: side }: ModelRequest, perByte: number): number {
  const { state } = run;
  const { size } = state;
  const messages = asSent(given, side);
  const wholeBytes = () => (run.isCurrent ? size.bytes + sizeOf(messages) : Infinity);
  const conversation = side?.excerptBytes
    ? (size.promptBound + Math.min(side.excerptBytes, wholeBytes())) * perByte
    : contextBound(size, perByte) +
      tokenBound(messages, perByte, route.bounds) +
      foundTokens(state, messages) * perByte;
  return conversation + (side ? tokenBound([runnerNote(side.instruction)], perByte) : 0);
}

function unboundedPdf({ state }: Run, { messages, aside: side }: ModelRequest): Age | undefined {
  if (side?.excerptBytes) return undefined;
  if (loadOf(attachmentsIn(asSent(messages, side))).pdfs > 0) return 'new';
  return state.size.uncounted ? 'old' : undefined;
}

const isPdfAtUrl = ({ type, source }: Attachment) => type === 'document' && source.type === 'url';

/** Null where a soft limit lets the call go ahead uncounted. */
async function countPdfs(run: Run, request: ModelRequest, age: Age): Promise<OutputOf<'countTokens'>> {
  const { soft } = run.state.rules;
  const refusal = (why: string) => {
    const message = `The cost of a PDF cannot be known beforehand: ${why} To send it anyway, set softLimit: true.`;
    return { fault: { errorClass: 'validation', message, unbilled: true, attachment: age } as const };
  };
  if (!soft && age === 'new' && attachmentsIn(request.messages).some(isPdfAtUrl))
    return refusal('what is at a URL can change after it is counted.');
  const tokens = await run.runtime.runFree('countTokens', { ...request, needed: true }, 'count the prompt');
  if (typeof tokens === 'number') return tokens;
  const fault = tokens?.fault;
  // These would be the call's own, and have their own remedies.
  if (fault && (fault.outage || fault.tooLong || fault.attachment || fault.errorClass === 'auth'))
    return tokens;
  if (soft) return null;
  return refusal(
    fault ? `counting its tokens failed with ${sentence(fault.message)}` : 'this client cannot count tokens.',
  );
}
