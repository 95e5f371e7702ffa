// Reduces calls and results to the few facts that the loop guard goes by.
import stringify from 'safe-stable-stringify';
import type { Nano } from '../budget/money';
import { hash } from '../ids';
import type { Rulebook } from '../rulebook';
import { callFingerprint, type ToolCall } from '../tools/calls';
import type { Effect } from '../tools/effects';
import type { ErrorClass } from '../tools/error-classes';
import { withSteadyId } from '../tools/paging';
import type { ToolResult } from '../tools/results';

export interface GuardedCall {
  name: string;
  key: string;
  /** Shared by calls that differ only in how long they may take or wait. Where it is absent, `key` serves. */
  gist?: string;
  asksToWait?: boolean;
  /** Never refused or counted against the run, though what it finds is still news. */
  exempt?: boolean;
  /** Known to have no effect, so a diagnosis need not take the same answer to another question for progress. */
  reads?: boolean;
}

export interface Observation extends GuardedCall {
  status: 'ok' | 'no_results' | 'error';
  /** The fingerprint of the result. */
  result: string;
  /** Set for an error that says something. A silent one is usually a search that found nothing. */
  error?: string;
  /** The fingerprint of how that error ends. */
  ending?: string;
  /** An error that says only what `no_results` would, such as "exit code 1". */
  foundNothing?: boolean;
  /** The result suggests that asking again would bring more. */
  hintsAtMore: boolean;
  /** The call asked to wait, and did. */
  waited?: boolean;
}

export function guarded({ timeouts, waits }: Rulebook['guard'], made: Omit<ToolCall, 'id'>): GuardedCall {
  const call = withSteadyId(made);
  const known = { name: call.name, key: callFingerprint(call) };
  if (!timeouts || !waits) return known;
  const exact = stringify([call.name, call.input]);
  const asksToWait = waits.asked.test(exact.replace(/([a-z])([A-Z])/g, '$1 $2'));
  const untimed = exact.replace(timeouts, '#');
  return { ...known, asksToWait, gist: hash(asksToWait ? untimed.replace(waits.length, '#') : untimed) };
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
  return {
    ...call,
    status,
    hintsAtMore: status === 'ok' && hint.test(text),
    result: hash(`${call.name} ${status} ${steady}${attachment}`),
    error: speaks ? hash(`${call.name} ${steady.slice(-errorEnding)}`) : undefined,
    ending: speaks && alikeEnding ? hash(`${call.name} ends ${steady.slice(-alikeEnding)}`) : undefined,
    foundNothing,
    waited: waits && call.asksToWait && elapsedMs >= waits.leastMs && !waits.hung.test(text),
  };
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

// The evidence for a diagnosis: a few facts on each of the latest calls, and none of their text.

export interface Footprint extends Pick<Observation, 'name' | 'key' | 'result' | 'status'> {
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
  const { name, key, status } = seen;
  const error = result.status === 'error' ? result : undefined;
  const signs = PATTERNS.filter(([, pattern]) => pattern.test(result.text)).map(([sign]) => sign);
  if (seen.hintsAtMore) signs.push('hints-at-more');
  if (error?.outcome === 'invalid' || error?.outcome === 'refused') signs.push(error.outcome);
  return { turn, name, key, result: seen.result, status, effect, errorClass: error?.errorClass, signs };
}

export function followed(trail: Trail, calls: Footprint[], progress?: Trail['progress']): Trail {
  return { calls: [...trail.calls, ...calls].slice(-LENGTH), progress: progress ?? trail.progress };
}
