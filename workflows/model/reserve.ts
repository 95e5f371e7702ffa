import { loadOf, type Attachment } from '../../src/core/attachment';
import {
  quote,
  roomFor,
  type PlannedCall,
  type Reservation,
  type Shortfall,
} from '../../src/core/budget/ledger';
import { attachmentsIn } from '../../src/core/conversation/attachments';
import { asSent } from '../../src/core/conversation/context';
import { runnerNote, tokenBound } from '../../src/core/conversation/messages';
import type { ModelFault } from '../../src/core/conversation/model-faults';
import { isRecord } from '../../src/core/json';
import { jobRefusal } from '../../src/core/run/job-loan';
import { jobRoom, outOfRoom, ownRoom, roomInJob, roomOf } from '../../src/core/run/limits';
import type { ModelRequest, OutputOf } from '../../src/core/run/protocol';
import { stopped, type Ending } from '../../src/core/run/report';
import { foundTokens } from '../../src/core/run/state';
import { fellShort } from '../../src/core/run/transitions/money';
import { sentence } from '../../src/core/text';
import { borrowFromJob } from '../job/item';
import { borrow, poolRefusal } from '../pool/borrow';
import type { Run } from '../run';

/** Quotes the attempts at one request. The prompt is counted if it has a new PDF, or its loose bound gets in the way. */
export function reserver(
  run: Run,
  request: ModelRequest,
): (atLeast: number) => Promise<Reservation | Shortfall | { fault: ModelFault }> {
  const { size, maxTokens } = run.state;
  const { aside: side, route } = request;
  const messages = asSent(request.messages, side);
  const { usefulOutputTokens, wrapUp, countMargin } = run.book.budget;
  let promptTokens = side?.excerptBytes
    ? size.promptBound + side.excerptBytes
    : size.bound + tokenBound(messages) + foundTokens(run.state, messages);
  if (side) promptTokens += tokenBound([runnerNote(side.instruction)]);
  const withMargin = (tokens: number) => Math.ceil(tokens * countMargin.factor) + countMargin.tokens;
  let counted = false;
  let unbounded = unboundedPdf(run, { ...request, messages });

  return async (atLeast) => {
    if (unbounded) {
      const tokens = await countPdfs(run, request, unbounded);
      if (isRecord(tokens)) return tokens;
      if (tokens) promptTokens = withMargin(tokens);
      [counted, unbounded] = [true, undefined];
    }
    const call = () => ({
      price: route.price,
      promptTokens: Math.max(promptTokens, atLeast),
      maxTokens,
      leastTokens: usefulOutputTokens,
      thenWrapUp: run.savingForWrapUp ? wrapUp : undefined,
    });
    const loose = await funded(run, call());
    if (counted || !('limit' in loose || loose.loweredBy)) return loose;
    const tokens = await run.runtime.runFree('countTokens', request, 'count the prompt');
    if (isRecord(tokens)) {
      // A prompt that cannot be counted in an outage may well fit once it can.
      return 'limit' in loose && run.state.rules.timeouts.outageMs !== undefined ? tokens : loose;
    }
    counted = true;
    if (tokens) promptTokens = Math.min(promptTokens, withMargin(tokens));
    return funded(run, call());
  };
}

type Age = NonNullable<ModelFault['attachment']>;

/** Whether the request has a PDF that its bound does not cover. */
function unboundedPdf({ state }: Run, { messages, aside: side }: ModelRequest): Age | undefined {
  if (side?.excerptBytes) return undefined;
  if (loadOf(attachmentsIn(messages)).pdfs > 0) return 'new';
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
  if (run.state.rules.pool === undefined || 'limit' in inJob) return inJob;
  await borrow(run, termsFor(inJob));
  return quote(roomOf(run.state), call);
}

/** Stops on dollars or tokens, and keeps the sum for a resume to check. */
export function stopShort(run: Run, shortfall: Shortfall): Ending {
  const { ledger, rules, job } = run.state;
  const { limit, needed } = shortfall;
  if (run.savingForWrapUp || !rules.wrapUp) run.apply(fellShort, needed);
  const loanIsShort = limit === 'budget' && needed.nano <= ownRoom(run.state).nano;
  if (loanIsShort && job && needed.nano > jobRoom(run.state))
    return stopped('budget', jobRefusal(job, run.grant, needed.nano));
  return loanIsShort && rules.pool !== undefined
    ? stopped('budget', poolRefusal(run, needed.nano))
    : outOfRoom(ledger, rules.limits, shortfall);
}
