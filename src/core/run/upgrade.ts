// Gives what 0.1.0 and 0.2.0 stored the facts that they kept only as sentences. No other code reads a sentence.
// The patterns are those releases' words, and so never change.
import type { Receipt } from '../conversation/messages';
import { withoutUndefined } from '../json';
import { PEOPLE } from '../rulebook/people';
import { VERSION_1 } from '../rulebook/version-1';
import { ATTACHMENTS_2 } from '../rulebook/version-2';
import type { ErrorClass, Refusal } from '../tools/error-classes';
import { afterQuotation, MARK, OPENING } from '../transcript/authors';
import { blocksOf, textOf, type Message } from '../transcript/messages';
import { NOTE } from '../transcript/results-message';
import type { MessageFacts, ResultFacts } from '../transcript/types';
import type { Fact } from './facts';
import type { Said, Step } from './report';

const STANDINGS: [RegExp, Fact['code']][] = [
  [/^The agent is working\.$/, 'working'],
  [/^The agent answered\.$/, 'answered'],
  [/^The pool "[^"]*" does not exist/, 'pool-missing'],
  [/^The pool "/, 'pool-short'],
  [/^The job "/, 'job-short'],
  [/^The job's money ran short/, 'job-out-of-money'],
  [/^The model call failed/, 'provider-failed'],
  [/^The conversation has other vars/, 'other-vars'],
  [/^Too many messages are waiting for an answer/, 'backlog-full'],
];

function factOf(recorded: string): Fact {
  const code = STANDINGS.find(([pattern]) => pattern.test(recorded))?.[1] ?? 'other';
  const canWait = code === 'provider-failed' && { canWait: recorded.includes('--outage') };
  return { code, recorded, ...canWait } as Fact;
}

/** For a report, or how a run stands. */
export const withFact = <Some extends { message: string }>(some: Some): Some & Said =>
  ('fact' in some ? some : { ...some, fact: factOf(some.message) }) as Some & Said;

export const receiptWithFact = (receipt: Receipt): Receipt =>
  receipt.refused && !receipt.fact ? { ...receipt, fact: factOf(receipt.refused) } : receipt;

const DECIDED =
  /^(call-\d+-\d+) (approved|denied|answered)(?: by (.+?))?(?:, with the arguments changed to (.*))?$/s;
const VERDICTS = { approved: 'approve', denied: 'deny', answered: 'answer' } as const;

export function factOfStep(kind: Step['kind'], message: string): Fact {
  const [, call, past, by, edit] = (kind === 'run' && DECIDED.exec(message)) || [];
  if (call) return withoutUndefined({ code: 'decided', call, verdict: VERDICTS[past as 'denied'], by, edit });
  if (kind === 'model' && message.startsWith('calls '))
    return { code: 'calls', tools: message.slice(6).split(', ') };
  if (kind !== 'run') return { code: 'other', recorded: message };
  const [, number] = /^read message (\d+)$/.exec(message) ?? [];
  const [, tool] = /^(\S+) withdrawn by a new message$/.exec(message) ?? [];
  if (number) return { code: 'message-read', number: Number(number) };
  if (tool) return { code: 'withdrawn', tool };
  return message === 'steered by a person' ? { code: 'steered' } : factOf(message);
}

/** Each message with its facts: its own, those that were stored beside it, or those that its text gives away. */
export const withFacts = (messages: Message[], stored: (MessageFacts | null)[] = []): Message[] =>
  messages.map((message, at) =>
    message.facts || message.role !== 'user'
      ? message
      : { ...message, facts: stored[at] ?? factsIn(message) },
  );

function factsIn({ content }: Message): MessageFacts {
  const results = blocksOf(content).filter((block) => block.type === 'tool_result');
  if (results.length > 0)
    return { author: 'tool', results: results.map((block) => resultIn(textOf(block.content))) };
  const text = textOf(content);
  if (!text.startsWith(MARK)) return { author: 'person' };
  const notes = {
    [MARK + PEOPLE.beingAnswered]: 'repeats',
    [MARK + ATTACHMENTS_2.says.carried]: 'carries',
  } as const;
  return withoutUndefined({ author: 'runner', note: notes[text] });
}

const REFUSALS: [RegExp, Refusal][] = [
  [/^Not run: a person denied this call/, 'denied'],
  [/^Not run: nobody answered the request for approval/, 'expired'],
  [/^Not run: nobody answered within/, 'unanswered'],
  [/^Not run: a new message came while/, 'withdrawn'],
  [/^Not run: this exact call was made before/, 'repeated'],
  [/^Not run: the run ended first\.$/, 'not-reached'],
  [/^Not run: this is a test, and its recording/, 'not-recorded'],
];

function refusalIn(text: string, advice: string): Refusal | undefined {
  if (!text.startsWith('Not run: ')) return undefined;
  const alarms = Object.values(VERSION_1.says.alarms);
  if (alarms.some((alarm) => advice.startsWith(alarm.advice))) return 'loop';
  return REFUSALS.find(([pattern]) => pattern.test(text))?.[1] ?? 'other';
}

/** The facts of a result as the model was sent it. An export has results only in this form, whatever its release. */
export function resultIn(sent: string): ResultFacts {
  const from = sent.indexOf('\n') + 1;
  const opening = OPENING.exec(sent);
  const quotedTo = opening?.index === from ? afterQuotation(sent) : 0;
  const [rest = '', ...notes] = sent.slice(quotedTo).split(NOTE);
  const shown = sent.slice(0, quotedTo) + rest;
  const [head = '', errorClass] = sent.slice(0, from - 1).split(': ');
  const status = head === 'ok' || head === 'no_results' ? head : 'error';
  const tailAt = status === 'ok' ? -1 : shown.lastIndexOf(status === 'error' ? '\nNext: ' : '\n');
  const at: ResultFacts['at'] = quotedTo
    ? [from + opening![0].length, sent.lastIndexOf('\n', quotedTo - 1)]
    : [from, tailAt < from ? shown.length : tailAt];
  const advice = status === 'error' && tailAt >= from ? shown.slice(tailAt + '\nNext: '.length) : undefined;
  return withoutUndefined({
    status,
    at,
    errorClass: errorClass as ErrorClass | undefined,
    code: errorClass === 'permission' ? refusalIn(sent.slice(...at), advice ?? '') : undefined,
    outcome: advice?.startsWith(VERSION_1.says.unsure) ? 'unsure' : undefined,
    advice,
    notes: notes.length > 0 ? notes : undefined,
  });
}

/** The spend in a memo, which was rounded. Undefined if it showed none. */
export function spendInText(text: unknown): { usd: number; unconfirmedUsd: number } | undefined {
  const found = /^\$([\d.]+) of [^(]*(?:\(\$([\d.]+) unconfirmed\))?$/.exec(String(text));
  return found ? { usd: Number(found[1]), unconfirmedUsd: Number(found[2] ?? 0) } : undefined;
}
