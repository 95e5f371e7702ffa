// The checks of a model: what is asked in which order, and what the answers show.
import { promptTokensOf } from '../../src/core/budget/cost';
import { formatNano } from '../../src/core/budget/money';
import { priceAt } from '../../src/core/budget/prices';
import { LARGEST_MINIMUM_TOKENS } from '../../src/core/model/cache-use';
import type { ModelFault } from '../../src/core/model/faults';
import { oneLine, plural, sentence } from '../../src/core/text';
import type { ErrorClass } from '../../src/core/tools/error-classes';
import { callsOf, textOf } from '../../src/core/transcript/messages';
import { failed, figure, note, ok, untried, type Check, type Finding } from './finding';
import {
  Probe,
  SMALL_CAP,
  type Answer,
  type Outcome,
  type Purse,
  type Question,
  type Subject,
} from './probe';
import { AWKWARD, COUNT, filler, PARCEL_PLACE, USE_TOOL, withResults, withText } from './questions';

const MODEL_CHECKS = [
  'key',
  'streaming',
  'tool call',
  'usage',
  'output cap',
  'token bound',
  'caching',
  'price',
] as const;

type Findings = Partial<Record<(typeof MODEL_CHECKS)[number], Finding>>;

/** The checks of a model that could not be asked anything, because of the one that is given. */
export const checksWithout = (name: keyof Findings, finding: Finding): Check[] =>
  listed({ [name]: finding }, untried(`mend the ${name} first.`));

const listed = (findings: Findings, otherwise: Finding): Check[] =>
  MODEL_CHECKS.map((name) => ({ name, ...(findings[name] ?? otherwise) }));

export async function checkModels(subjects: Subject[], purse: Purse): Promise<Check[]> {
  const exams = subjects.map((subject) => new Exam(subject, purse));
  for (const exam of exams) await exam.tryPromises();
  // It is the dearest check, and the only one that no promise rests on.
  for (const exam of exams) await exam.tryCaching();
  return exams.flatMap((exam, at) =>
    exam.checks().map((check) => ({ ...check, name: check.name + labelOf(subjects[at]!, subjects) })),
  );
}

/** Tells one model's lines from another's. Two servers may have a model of the same name. */
function labelOf({ route }: Subject, all: Subject[]): string {
  if (all.length === 1) return '';
  const isShared = all.filter((other) => other.route.model === route.model).length > 1;
  return ` (${isShared && route.via ? route.via.source : route.model})`;
}

const TRY_AGAIN = 'Try again, and check the address and any proxy if it stays so.';
const FIXES: Partial<Record<ErrorClass, string>> = {
  auth: 'Check that the key is whole, is still valid, and belongs to this server.',
  permission: 'Give this key access to the model.',
  billing: "Add credit, or raise the account's spending limit.",
  rate_limit: "Try again in a minute, or raise the account's rate limit.",
  validation: "Check the model's id and options, and that the server supports this kind of request.",
};

/** Room for a model that thinks first. The largest that leaves money for the other checks is used. */
const TOOL_CAPS = [2048, 1024, 512, 256];
const LEAST_TOOL_CAP = 160;
const AWKWARD_REPEATS = [10, 5, 2];

/** Most models cache a prompt of the first size, and all of the second. Each may take so many requests to reach. */
const CACHE_SIZES = [
  { tokens: 1100, steps: 4 },
  { tokens: LARGEST_MINIMUM_TOKENS, steps: 1 },
];
const FILLER_BYTES = [4200, 3200, 2400, 1600, 1000, 600];

const isAnswer = (outcome: Outcome): outcome is Answer => 'reply' in outcome;
const tokensIn = ({ charge }: Answer) => (charge ? promptTokensOf(charge) : 0);

class Exam {
  private readonly probe: Probe;
  private readonly found: Findings = {};
  /** Stands for each check that was not reached. */
  private unreached = untried('mend what failed first.');
  private awkward?: Answer;

  constructor(subject: Subject, purse: Purse) {
    this.probe = new Probe(subject, purse);
  }

  /** The cap comes first, since every later reservation trusts it. */
  async tryPromises(): Promise<void> {
    const first = await this.probe.ask(COUNT, SMALL_CAP);
    if ('fault' in first) {
      const isStream = first.began || (first.fault.errorClass === 'transient' && !first.fault.unbilled);
      if (first.began) this.found.key = this.accepted;
      this.found[isStream ? 'streaming' : 'key'] = this.refused(first.fault);
      return;
    }
    if (!isAnswer(first)) return void (this.unreached = this.missed(first));
    this.found['tool call'] = await this.tryTool();
    if (!first.charge) return void (this.unreached = untried('it needs usage.'));
    this.found['token bound'] = await this.tryBound(first);
  }

  private async tryBound(last: Answer): Promise<Finding> {
    for (const sample of AWKWARD) {
      const questions = AWKWARD_REPEATS.map((times) => withText(last, sample.repeat(times)));
      const question =
        questions.find((each) => this.probe.affords(each, SMALL_CAP, 0.7)) ?? questions.at(-1)!;
      const answer = await this.probe.ask(question, SMALL_CAP);
      if ('unsent' in answer) this.unreached = this.missed(answer);
      if (!isAnswer(answer)) return this.missed(answer);
      if (!answer.charge) return untried('it needs usage.');
      last = answer;
    }
    this.awkward = last;
    return ok(
      `Awkward text took ${figure(tokensIn(last))} tokens, within its bound of ${figure(last.bound)}.`,
    );
  }

  private async tryTool(): Promise<Finding> {
    const capFor = (question: Question) =>
      TOOL_CAPS.find((cap) => this.probe.affords(question, cap, 0.5)) ?? LEAST_TOOL_CAP;
    const cap = capFor(USE_TOOL);
    const call = await this.probe.ask(USE_TOOL, cap);
    if (!isAnswer(call)) return this.missed(call);
    if (callsOf(call.reply.content).length === 0) {
      if (call.reply.stopReason === 'max_tokens' && cap < TOOL_CAPS[0]!)
        return this.missed({ unsent: 'limit' });
      return failed(
        `The model was told to call a tool, and did not (it stopped with ${call.reply.stopReason}).`,
        'Choose a model that can use tools, and check that its server passes them on.',
      );
    }
    const results = withResults(call);
    const end = await this.probe.ask(results, capFor(results));
    if (!isAnswer(end)) return this.missed(end);
    const isRepeated = textOf(end.reply.content).includes(PARCEL_PLACE);
    return ok(`The model called a test tool, and ${isRepeated ? 'answered from' : 'accepted'} its result.`);
  }

  async tryCaching(): Promise<void> {
    if (this.awkward) this.found.caching = await this.caching(this.awkward);
  }

  private async caching(last: Answer): Promise<Finding> {
    const { probe } = this;
    const short = note(this.missed({ unsent: 'limit' }).detail);
    let missedAt: Answer | undefined;
    for (const { tokens, steps } of CACHE_SIZES) {
      for (let step = 0; step < steps && tokensIn(last) < tokens; step++) {
        const longer = FILLER_BYTES.map((bytes) => withText(last, filler(bytes))).find((question) =>
          probe.affords(question, SMALL_CAP),
        );
        if (!longer) return missedAt ? this.uncached(missedAt) : short;
        const filled = await probe.ask(longer, SMALL_CAP);
        if (!isAnswer(filled)) return this.missed(filled);
        last = filled;
      }
      const again = await probe.ask(withText(last, 'That is all.'), SMALL_CAP);
      if ('unsent' in again && again.unsent === 'limit') return missedAt ? this.uncached(missedAt) : short;
      if (!isAnswer(again)) return this.missed(again);
      const read = again.charge?.cacheRead ?? 0;
      if (read > 0)
        return ok(
          `${figure(read)} of a repeated prompt's ${figure(tokensIn(again))} tokens came from the cache.`,
        );
      [missedAt, last] = [last, again];
    }
    return this.uncached(missedAt!);
  }

  /** Only a provider that is told what to cache promises to. The others do so when they can. */
  private uncached(answer: Answer): Finding {
    const problem = `Nothing of a repeated prompt of ${figure(tokensIn(answer))} tokens came from the cache.`;
    const wasLongEnough = tokensIn(answer) >= LARGEST_MINIMUM_TOKENS || answer.charge?.cacheWrite;
    return wasLongEnough && this.probe.subject.provider.cacheMarks
      ? failed(
          problem,
          'Have your gateway pass cache_control on, and send requests unchanged to one account and region.',
        )
      : note(
          `${problem} It may cache longer ones: loopfuse show gives a run's share. The budget holds either way.`,
        );
  }

  checks(): Check[] {
    const { answers, isBreached } = this.probe;
    const seen: Findings = {
      ...((answers.length > 0 || isBreached) && { key: this.accepted }),
      streaming: streaming(answers),
      usage: usage(answers),
      'output cap': outputCap(this.probe),
      price: price(this.probe),
    };
    const bound = brokenBound(this.probe);
    return listed({ ...seen, ...this.found, ...(bound && { 'token bound': bound }) }, this.unreached);
  }

  private get accepted(): Finding {
    return ok(`${this.server} accepts it.`);
  }

  private get server(): string {
    return this.probe.subject.provider.origin ?? 'The provider';
  }

  private missed(outcome: Exclude<Outcome, Answer>): Finding {
    if ('fault' in outcome) return this.refused(outcome.fault);
    return outcome.unsent === 'limit'
      ? untried(`it could pass the limit of ${formatNano(this.probe.purse.limit)}. Raise --max-usd.`)
      : untried('after what failed, its cost has no bound.');
  }

  private refused({ errorClass, message }: ModelFault): Finding {
    const said = sentence(oneLine(this.probe.subject.redact(message), 300));
    return failed(`${this.server} gave no reply: ${said}`, FIXES[errorClass] ?? TRY_AGAIN);
  }
}

function streaming(answers: Answer[]): Finding | undefined {
  if (answers.length === 0) return undefined;
  const spoken = answers.filter(({ reply }) => textOf(reply.content) !== '');
  if (spoken.length === 0) return note('Replies came as streams, but none had text.');
  const pieces = Math.max(...spoken.map((answer) => answer.pieces));
  return pieces > 0
    ? ok(`A reply's text came as a stream, in ${plural(pieces, 'piece')}.`)
    : failed('Text came only with the whole reply.', 'Turn on streaming in your server or gateway.');
}

function usage(answers: Answer[]): Finding | undefined {
  if (answers.length === 0) return undefined;
  const without = answers.filter(({ charge }) => !charge).length;
  return without === 0
    ? ok('Every reply said how many tokens it used.')
    : failed(
        `No usage came with ${without} of ${answers.length} replies, so a run is charged the most that each could cost.`,
        'Have your server or gateway report usage in streams.',
      );
}

function outputCap({ answers: [first], breaches: { cap } }: Probe): Finding | undefined {
  if (cap) {
    return failed(
      `The server ignores the output cap: asked for at most ${figure(cap.cap)} tokens, it sent ${cap.tokens ? figure(cap.tokens) : 'far more'}. A run could pass its budget.`,
      'Use a server or gateway that honours max_tokens.',
    );
  }
  if (!first) return undefined;
  return first.reply.stopReason === 'max_tokens' || first.charge?.output === SMALL_CAP
    ? ok(`A long reply was cut off at ${SMALL_CAP} tokens, as asked.`)
    : note('No reply passed its cap, but the model ended before it reached one.');
}

function brokenBound({ breaches: { bound }, subject }: Probe): Finding | undefined {
  if (!bound) return undefined;
  return failed(
    `A prompt was counted as ${figure(bound.tokens)} tokens, above its bound of ${figure(bound.bound)} (${subject.provider.bounds.tokensPerByte} a byte). A run could pass its budget.`,
    "Check that no gateway adds to your prompts, or keep limits.usd a whole call's cost below what you can spend.",
  );
}

function price({ breaches, subject: { route } }: Probe): Finding {
  if (breaches.price) {
    return failed(
      `"${oneLine(breaches.price.model, 100)}" answered in place of "${route.model}", and is dearer or has no known price.`,
      'Name the model that answers in your agent, with its prices if need be.',
    );
  }
  if (breaches.bill) {
    return failed(
      `A call was billed ${formatNano(breaches.bill.billed)}, where the price of "${route.model}" allows ${formatNano(breaches.bill.most)}.`,
      'Set prices in your agent to what your provider charges.',
    );
  }
  const today = priceAt(route.price, Date.now());
  const [input, output] = [today.input, today.output].map((rate) => Number(rate.toPrecision(6)));
  return ok(
    `${route.model} counts as $${input} in and $${output} out for a million tokens. Compare that with your bill.`,
  );
}
