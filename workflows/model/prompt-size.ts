// How many tokens a request may have: a bound that holds for any text, or the provider's own count.
import { attachmentsIn, loadOf, type Attachment } from '../../src/core/files/attachments';
import { isRecord } from '../../src/core/json';
import type { ModelFault } from '../../src/core/model/faults';
import type { ModelRequest, OutputOf } from '../../src/core/run/protocol';
import type { ModelRoute } from '../../src/core/run/rules';
import { foundTokens } from '../../src/core/run/state';
import { sentence, sizeOf } from '../../src/core/text';
import { runnerNote } from '../../src/core/transcript/authors';
import { asSent, contextBound } from '../../src/core/transcript/context';
import { boundsOf, tokenBound, withoutFacts } from '../../src/core/transcript/messages';
import type { Run } from '../run';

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
  return conversation + (side ? tokenBound(withoutFacts([runnerNote(side.instruction)]), perByte) : 0);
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
