// The calls of a run, as `logs --verbose` prints them.
import type { Detail } from '../../src/history/follow/live';
import type { CallMade, CallTried } from '../../src/history/follow/news';
import { toJson } from './terminal';

/** One attempt at a call. A call that no worker ran has no duration, and one with no result yet has no status. */
export type LoggedCall = CallMade & Partial<CallTried>;

/** Joins each result to the call that it answers. */
export class CallLog {
  private readonly open = new Map<string, { call: CallMade; logged?: boolean }>();

  hear(detail: Detail): LoggedCall | undefined {
    if ('call' in detail) this.open.set(detail.call.id, { call: detail.call });
    const result = 'tried' in detail ? detail.tried : 'result' in detail && detail.result;
    const known = result && this.open.get(result.id);
    if (!result || !known) return undefined;
    const isNews = 'tried' in detail || !known.logged;
    known.logged = true;
    if ('result' in detail) this.open.delete(result.id);
    return isNews ? { ...known.call, ...result } : undefined;
  }

  unanswered(): LoggedCall[] {
    return [...this.open.values()].flatMap(({ call, logged }) => (logged ? [] : call));
  }
}

/** Every line of a result is indented, so that none can pass for a step. */
export function callLines({ turn, tool, input, status, text, elapsedMs, stack }: LoggedCall): string {
  const took = elapsedMs === undefined ? '' : ` in ${Math.round(elapsedMs).toLocaleString('en')} ms`;
  const indented = (lines?: string) =>
    lines ? lines.split('\n').map((line) => `             | ${line}`) : [];
  return [
    `${`turn ${turn}`.padEnd(8)}   ${tool} ${toJson(input)}`,
    `             ${status ?? 'no result'}${took}`,
    ...indented(text),
    ...indented(stack?.replace(/^at /gm, '  at ')),
  ].join('\n');
}
