// Reduces calls and results to the few facts that the loop guard goes by.
import stringify from 'safe-stable-stringify';
import type { Nano } from '../budget/money';
import { hash } from '../ids';
import { isRecord } from '../json';
import type { Rulebook } from '../rulebook';
import { oneLine } from '../text';
import { callFingerprint, type ToolCall } from '../tools/calls';
import type { Effect } from '../tools/effects';
import type { ErrorClass } from '../tools/error-classes';
import { withSteadyId } from '../tools/paging';
import type { ToolResult } from '../tools/results';
import { singular, wordsOf } from '../tools/same-call';
import { quoted } from '../transcript/authors';

export interface GuardedCall {
  name: string;
  key: string;
  /** Shared by calls that differ only in how they are explained, or how long they may take or wait. Where it is absent, `key` serves. */
  gist?: string;
  asksToWait?: boolean;
  /** Never refused or counted against the run, though what it finds is still news. */
  exempt?: boolean;
  /** Known to have no effect, so a diagnosis need not take the same answer to another question for progress. */
  reads?: boolean;
}

export interface Failure {
  /** The fingerprint of its text alone, which a change of the run's files leaves as it is. */
  id: string;
  /** The line that says most, in quotes. */
  line: string;
}

export interface Observation extends GuardedCall {
  status: 'ok' | 'no_results' | 'error';
  /** The fingerprint of the result. */
  result: string;
  /** Set for an error that says something. A silent one is usually a search that found nothing. */
  error?: string;
  /** The fingerprint of how that error ends. */
  ending?: string;
  /** For a result that tells of a failure, even as a success. */
  failure?: Failure;
  /** An error that says only what `no_results` would, such as "exit code 1". */
  foundNothing?: boolean;
  /** The result suggests that asking again would bring more. */
  hintsAtMore: boolean;
  /** The call asked to wait, and did. */
  waited?: boolean;
}

export function guarded(
  { timeouts, waits, explanations }: Rulebook['guard'],
  made: Omit<ToolCall, 'id'>,
  reads = false,
): GuardedCall {
  const call = withSteadyId(made);
  const known = { name: call.name, key: callFingerprint(call) };
  if (!timeouts || !waits) return known;
  const exact = stringify([call.name, call.input]);
  const asksToWait = waits.asked.test(exact.replace(/([a-z])([A-Z])/g, '$1 $2'));
  const bare = explanations ? stringify([call.name, unexplained(explanations, call, reads)]) : exact;
  const untimed = bare.replace(timeouts, '#');
  return { ...known, asksToWait, gist: hash(asksToWait ? untimed.replace(waits.length, '#') : untimed) };
}

const spelled = (id: string) => wordsOf(id).join(' ');

/** A call's arguments, less the text that only says why it is made. */
function unexplained(
  { always, perhaps, action, reader }: NonNullable<Rulebook['guard']['explanations']>,
  { name, input }: Omit<ToolCall, 'id'>,
  reads: boolean,
): unknown {
  if (!isRecord(input)) return input;
  const writesNoText =
    reads || reader.test(spelled(name)) || Object.keys(input).some((field) => action.test(spelled(field)));
  // To a tool such as `add_note`, the note is what the call is for.
  const subject = wordsOf(name).map(singular);
  const explains = (field: string) =>
    (always.test(field) || (writesNoText && perhaps.test(field))) && !subject.includes(singular(field));
  const kept = Object.entries(input).filter(
    ([field, value]) => typeof value !== 'string' || !explains(spelled(field)),
  );
  // The same goes for a tool that takes nothing else, such as `think`, unless its name says that it reads.
  const needsNothing =
    reader.test(spelled(name)) && Object.keys(input).every((field) => always.test(spelled(field)));
  return kept.length > 0 || needsNothing ? Object.fromEntries(kept) : input;
}

interface Circumstances {
  /** What the result holds besides text, such as image data. */
  attachment?: string;
  /** How long the tool itself took. If that is not known, a call that asks to wait is taken at its word. */
  elapsedMs?: number;
  period?: Period;
}

const hasWords = (text: string) => /\p{L}/u.test(text);

export function observation(
  book: Rulebook['guard'],
  call: GuardedCall,
  status: Observation['status'],
  text: string,
  { attachment = '', elapsedMs = Infinity, period }: Circumstances = {},
): Observation {
  const { hint, errorEnding, alikeEnding, nothingFound, waits } = book;
  const steady = steadyText(book, text, period);
  const said = status === 'error' ? text.replace(/<\/?\w{1,30}>/g, '') : '';
  const foundNothing = nothingFound && hasWords(said) && isOnly(nothingFound, said);
  const speaks = hasWords(said) && !foundNothing;
  const mayHaveFailed = speaks || (status === 'ok' && !isReader(book, call.name));
  const line = mayHaveFailed && failureIn(book, text, speaks);
  return {
    ...call,
    status,
    hintsAtMore: status === 'ok' && hint.test(text),
    result: hash(`${call.name} ${status} ${steady}${attachment}`),
    error: speaks ? hash(`${call.name} ${steady.slice(-errorEnding)}`) : undefined,
    ending: speaks && alikeEnding ? hash(`${call.name} ends ${steady.slice(-alikeEnding)}`) : undefined,
    failure: line ? { id: hash(steady), line } : undefined,
    foundNothing,
    waited: waits && call.asksToWait && elapsedMs >= waits.leastMs && !waits.hung.test(text),
  };
}

/** What such a tool returns, such as a log, may tell of a failure that is not the tool's. */
const isReader = ({ explanations }: Rulebook['guard'], name: string) =>
  explanations?.reader.test(spelled(name));

function failureIn(
  { failures, nothingFound }: Rulebook['guard'],
  text: string,
  isError: boolean,
): string | undefined {
  if (!failures) return undefined;
  // A result that is JSON has its line breaks escaped.
  const plain = text.replace(/<\/?\w{1,30}>|\\n|"(std(out|err)|output)":"/g, '\n');
  if (!isError && (!failures.sign.test(plain) || (nothingFound && isOnly(nothingFound, plain))))
    return undefined;
  if (plain.length < failures.excerptLength && failures.tally.test(plain)) return undefined;
  const lines = plain.split('\n').filter(hasWords);
  const line =
    lines.findLast((each) => failures.telling.test(each)) ??
    lines.findLast((each) => !failures.sign.test(each)) ??
    lines[0];
  // It is repeated in the runner's own words.
  return line && quoted(JSON.stringify(oneLine(line, failures.excerptLength)));
}

function isOnly({ sign, filler }: { sign: RegExp; filler: RegExp }, text: string): boolean {
  const rest = text.replace(sign, '');
  return rest !== text && !hasWords(rest.replace(filler, ''));
}

// Takes out of a result what differs between two that mean the same.

/** When a run took place, in milliseconds since 1970. */
export interface Period {
  from: number;
  to: number;
}

const DAY_MS = 86_400_000;
const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';

/** Read as UTC, since `Date.parse` would go by the worker's time zone. */
function timeOf(stamp: string): number {
  if (/^\d{10}/.test(stamp)) return Number(stamp.slice(0, 10)) * 1000;
  const [first, second = '', third, hour] = stamp.split(/[-/ :T]/);
  return /\d/.test(second)
    ? Date.UTC(Number(first), Number(second) - 1, Number(third), Number(hour))
    : Date.UTC(Number(third), MONTHS.indexOf(second) / 3, Number(first), Number(hour));
}

/** A time during the run is a clock's, and any other is content. With no `period`, only the day counts. */
export function steadyText({ volatile, stamps, crashes }: Rulebook['guard'], text: string, period?: Period) {
  const content: string[] = [];
  const undated = !stamps
    ? text
    : text.replace(stamps.pattern, (stamp) => {
        const time = timeOf(stamp);
        if (!period) content.push(String(Math.floor(time / DAY_MS)));
        else if (time < period.from - stamps.slackMs || time > period.to + stamps.slackMs)
          content.push(stamp);
        return '#';
      });
  const lines = undated.replace(volatile, '#').split('\n');
  const steady = lines.map((line) => (crashes?.line.test(line) ? line.replace(crashes.id, '#') : line));
  return [...steady, ...content].join('\n');
}

// The evidence for a diagnosis: a few facts on each of the latest calls, and of their text only a failure's line.

export interface Footprint extends Pick<
  Observation,
  'name' | 'key' | 'gist' | 'result' | 'status' | 'failure'
> {
  turn: number;
  effect?: Effect;
  errorClass?: ErrorClass;
  signs: Sign[];
}

type Sign = 'invalid' | 'refused' | 'cut' | 'hints-at-more' | 'retried-inside';

export interface Trail {
  calls: Footprint[];
  /** The last turn that brought a new success, and the spend by then. */
  progress: { turn: number; nano: Nano };
}

export const NEW_TRAIL: Trail = { calls: [], progress: { turn: 0, nano: 0 } };

const LENGTH = 30;

const PATTERNS: [Sign, RegExp][] = [
  ['cut', /characters left out \.\.\.\]/],
  [
    'retried-inside',
    /after \d+ (attempts|retries|tries)|(max(imum)?|too many) retr|retries (exceeded|exhausted)/i,
  ],
];

export function footprint(turn: number, seen: Observation, result: ToolResult, effect?: Effect): Footprint {
  const { name, key, gist, status, failure } = seen;
  const error = result.status === 'error' ? result : undefined;
  const signs = PATTERNS.filter(([, pattern]) => pattern.test(result.text)).map(([sign]) => sign);
  if (seen.hintsAtMore) signs.push('hints-at-more');
  if (error?.outcome === 'invalid' || error?.outcome === 'refused') signs.push(error.outcome);
  return {
    turn,
    name,
    key,
    gist,
    result: seen.result,
    status,
    failure,
    effect,
    errorClass: error?.errorClass,
    signs,
  };
}

export function followed(trail: Trail, calls: Footprint[], progress?: Trail['progress']): Trail {
  return { calls: [...trail.calls, ...calls].slice(-LENGTH), progress: progress ?? trail.progress };
}
