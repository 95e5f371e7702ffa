// Whether a run did what its case expects.
import { formatUsd } from '../core/budget/money';
import { isRecord } from '../core/json';
import type { Report } from '../core/run/report';
import { oneLine } from '../core/text';
import { callFingerprint } from '../core/tools/calls';
import { readTimeline } from '../history/run/timeline';
import type { Store } from '../history/store';
import { askedCalls, NOT_RECORDED, type AskedCall } from './calls';
import type { Case } from './case';

export interface Verdict {
  problems: string[];
  /** The calls that were not run, because the case has no result for them. */
  refused: { name: string; input: unknown }[];
  asked: AskedCall[];
}

export async function judge(store: Store, { expect }: Case, report: Report): Promise<Verdict> {
  const timeline = await readTimeline(store, report.id);
  const asked = await askedCalls(store, timeline);
  return {
    problems: [...reportMisses(expect, report), ...callMisses(expect, asked)],
    refused: asked.flatMap(({ name, input, result }) =>
      result?.text === NOT_RECORDED.text ? { name, input } : [],
    ),
    asked,
  };
}

export const callText = ({ name, input }: { name: string; input?: unknown }): string =>
  input === undefined ? name : `${name}(${oneLine(JSON.stringify(input), 200)})`;

function reportMisses(expect: Case['expect'], report: Report): string[] {
  const { status, contains = [], maxTurns = Infinity, maxToolCalls = Infinity, maxUsd = Infinity } = expect;
  return [
    report.status !== status && `${report.status}, not ${status}: ${report.message}`,
    ...contains.map((text) => !report.text.includes(text) && `the answer lacks "${text}"`),
    report.turns > maxTurns && `${report.turns} turns, over ${maxTurns}`,
    report.toolCalls > maxToolCalls && `${report.toolCalls} tool calls, over ${maxToolCalls}`,
    report.spend.usd > maxUsd && `${formatUsd(report.spend.usd)}, over ${formatUsd(maxUsd)}`,
  ].filter((miss) => miss !== false);
}

function callMisses({ calls = [], never = [] }: Case['expect'], asked: AskedCall[]): string[] {
  const missing = calls.flatMap((wanted) => {
    const named = asked.filter(({ name }) => name === wanted.name);
    const like = named.filter(({ input }) => holds(input, wanted.input ?? {}));
    if (like.some(({ result, child }) => result ?? child)) return [];
    if (like[0]) return `${callText(like[0])} did not reach its tool: ${oneLine(like[0].told ?? '', 200)}`;
    return `${callText(wanted)} was not called${named[0] ? `, but ${callText(named[0])} was` : ''}`;
  });
  const forbidden = never.flatMap((tool) => asked.find(({ name }) => name === tool) ?? []);
  return [...missing, ...forbidden.map((call) => `${callText(call)} was called, and must never be`)];
}

/** An object may have more fields than are wanted, at any depth. */
function holds(value: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return (
      Array.isArray(value) &&
      value.length === wanted.length &&
      wanted.every((item, at) => holds(value[at], item))
    );
  if (!isRecord(wanted)) return value === wanted;
  return isRecord(value) && Object.entries(wanted).every(([key, field]) => holds(value[key], field));
}

/** Recorded replies take no notice of results, so a call that has stopped working would otherwise go unseen. */
export function brokenCalls({ calls = [] }: Case, asked: AskedCall[]): string[] {
  const key = ({ name, input }: { name: string; input: unknown }) => callFingerprint({ name, input });
  const worked = new Set(calls.filter(({ status }) => status !== 'error').map(key));
  for (const call of asked) if (call.result && call.result.status !== 'error') worked.delete(key(call));
  return asked
    .filter((call) => worked.delete(key(call)))
    .map(
      (call) => `${callText(call)} worked in the recording, and now gives: ${oneLine(call.told ?? '', 200)}`,
    );
}
