// The doctor's requests to one model. Each is reserved for as a run's is, and none follows a broken bound.
import { replyOf } from '../../activities/model/prepare';
import type { Completion, Provider } from '../../activities/providers/provider';
import type { Redact } from '../../src/agent/secrets';
import { chargeFor } from '../../src/core/budget/charge';
import { promptTokensOf, worstCase, type Charge } from '../../src/core/budget/cost';
import type { Nano } from '../../src/core/budget/money';
import { causesOf } from '../../src/core/errors';
import type { ModelFault } from '../../src/core/model/faults';
import { requestFor } from '../../src/core/model/request';
import type { ModelRoute } from '../../src/core/run/rules';
import { sizeOf } from '../../src/core/text';
import { contextBound, freshSize, type Context } from '../../src/core/transcript/context';
import { textOf, tokenBound, type Reply } from '../../src/core/transcript/messages';
import type { Effort } from '../../src/core/transcript/types';

export interface Subject {
  provider: Provider;
  route: ModelRoute;
  effort?: Effort;
  redact: Redact;
}

/** The money of all models together. A call whose bill is unknown counts as the most that it could cost. */
export interface Purse {
  limit: Nano;
  spent: Nano;
}

export interface Question extends Context {
  /** An earlier request that this one only adds messages to. As in a run, its bill stands for its size. */
  after?: Answer;
}

export interface Answer {
  question: Question;
  reply: Reply;
  /** At the price of the model that was asked for. Undefined without usage. */
  charge?: Charge;
  /** The most tokens that a run would have expected of the prompt. */
  bound: number;
  /** How many pieces its text came in. */
  pieces: number;
}

export type Outcome = Answer | { fault: ModelFault; began: boolean } | { unsent: 'limit' | 'breach' };

/** What every reservation rests on, and was seen to be false. */
export interface Breaches {
  /** Without `tokens`, the text alone shows it. */
  cap?: { cap: number; tokens?: number };
  bound?: { bound: number; tokens: number };
  /** The model that answered, which is dearer or has no price. */
  price?: { model: string };
  /** A router reported a bill above the most that the price allows. */
  bill?: { billed: Nano; most: Nano };
}

/** The smallest cap that every maker takes. */
export const SMALL_CAP = 16;
/** No question needs a longer answer, so this much is reserved even under a lower cap, which may be ignored. */
const ANSWER_TOKENS = 160;
/** No tokenizer averages this on prose. */
const MOST_BYTES_A_TOKEN = 16;
const DEADLINE_MS = 120_000;

export class Probe {
  readonly answers: Answer[] = [];
  readonly breaches: Breaches = {};
  /** Rises above the provider's bound if a bill shows more, as a short prompt can without breaking its own bound. */
  private perByte: number;

  constructor(
    readonly subject: Subject,
    readonly purse: Purse,
  ) {
    this.perByte = subject.provider.bounds.tokensPerByte;
  }

  get isBreached(): boolean {
    return Object.keys(this.breaches).length > 0;
  }

  /** Whether `share` of the money that is left covers the worst case. */
  affords(question: Question, cap: number, share = 1): boolean {
    return this.reservation(question, cap) <= (this.purse.limit - this.purse.spent) * share;
  }

  async ask(question: Question, cap: number): Promise<Outcome> {
    if (this.isBreached) return { unsent: 'breach' };
    if (!this.affords(question, cap)) return { unsent: 'limit' };
    const { provider, route, effort } = this.subject;
    const body = requestFor(question, { route, effort, messages: [] });
    const cache = { sentBefore: question.after?.question.messages.length ?? 0, isLast: false };
    const [cutOff, deadline] = [new AbortController(), AbortSignal.timeout(DEADLINE_MS)];
    const heard = { began: false, pieces: 0, bytes: 0 };
    const hear = (text: string) => {
      heard.bytes += Buffer.byteLength(text);
      // At a token a byte, with as much again for what is on its way.
      const isTooDear = heard.bytes > cap && !this.affords(question, 2 * heard.bytes);
      // What has arrived already is read first, since it may hold the bill.
      if (isTooDear || heard.bytes > cap * MOST_BYTES_A_TOKEN) setImmediate(() => cutOff.abort());
    };
    try {
      const completion = await provider.send(
        { body, maxTokens: cap, cache, price: route.price },
        {
          signal: AbortSignal.any([cutOff.signal, deadline]),
          idleMs: DEADLINE_MS,
          onStart: () => (heard.began = true),
          onText: (text) => (heard.pieces++, hear(text)),
          onThinking: hear,
        },
      );
      return this.settle(question, cap, completion, heard.pieces);
    } catch (error) {
      const isPastCap =
        heard.bytes > cap * MOST_BYTES_A_TOKEN || causesOf(error).some(({ code }) => code === 'cap-ignored');
      if (isPastCap) this.breaches.cap = { cap };
      if (isPastCap || cutOff.signal.aborted) {
        const { limit, spent } = this.purse;
        this.purse.spent = Math.min(limit, spent + this.reservation(question, heard.bytes));
        return { unsent: isPastCap ? 'breach' : 'limit' };
      }
      const fault = provider.fault(error, Date.now(), route.model);
      if (!fault.unbilled) this.purse.spent += this.reservation(question, cap);
      const message = deadline.aborted ? 'No whole reply came within two minutes.' : fault.message;
      return { fault: { ...fault, message }, began: heard.began };
    }
  }

  private settle(question: Question, cap: number, completion: Completion, pieces: number): Answer {
    const { route, provider } = this.subject;
    const now = Date.now();
    const charge = chargeFor({ usage: completion.usage }, route, now);
    const billed = chargeFor(completion, route, now);
    const bound = this.promptBound(question, provider.bounds.tokensPerByte);
    const words = textOf(completion.content).match(/\S+/g)?.length ?? 0;
    const output = charge?.output ?? (completion.stopReason === 'max_tokens' ? cap : words);
    this.purse.spent +=
      billed?.nano ?? Math.max(charge?.nano ?? 0, this.reservation(question, Math.max(cap, output)));

    if (output > cap) this.breaches.cap = { cap, tokens: charge?.output };
    if (charge) {
      const tokens = promptTokensOf(charge);
      if (tokens > bound) this.breaches.bound = { bound, tokens };
      if (!billed || billed.nano > charge.nano) this.breaches.price = { model: String(completion.model) };
      const most = worstCase(route.price, tokens, charge.output);
      if (charge.nano > most) this.breaches.bill = { billed: charge.nano, most };
      this.perByte = Math.max(this.perByte, tokens / sizeOf([question.prompt, question.messages]));
    }
    const answer = { question, reply: replyOf(completion), charge, bound, pieces };
    this.answers.push(answer);
    return answer;
  }

  private reservation(question: Question, cap: number): Nano {
    const tokens = Math.ceil(this.promptBound(question, this.perByte));
    return worstCase(this.subject.route.price, tokens, Math.max(cap, ANSWER_TOKENS));
  }

  private promptBound({ prompt, messages, after }: Question, perByte: number): number {
    if (!after?.charge) return contextBound(freshSize({ prompt, messages }), perByte);
    const added = messages.slice(after.question.messages.length);
    // Hidden thinking comes back as input.
    return promptTokensOf(after.charge) + after.charge.output + tokenBound(added, perByte);
  }
}
