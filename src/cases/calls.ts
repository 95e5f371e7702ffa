// The calls of a run and of its subagents, and what came of each.
import { toolOf, type RunState } from '../core/run/state';
import type { ResultCode } from '../core/tools/error-classes';
import { lostCall, ran, type ToolError, type ToolResult } from '../core/tools/results';
import { wasSeen } from '../core/transcript/authors';
import { findNewest } from '../history/journal/executions';
import { readTimeline, type Timeline, type TimelineCall, type TimelineReply } from '../history/run/timeline';
import type { Store } from '../history/store';

export interface AskedCall {
  /** The id of the run that made it. */
  run: string;
  /** The subagent that made it. */
  agent?: string;
  name: string;
  input: unknown;
  /** What a tool or a person answered. Undefined where the runner did: for the guard, a schema or a hook. */
  result?: ToolResult;
  /** What the model was told. */
  told?: string;
  /** The run of the subagent that it started. */
  child?: Timeline;
}

/** What a call gets when it may not run, and the case has no answer to it. */
export const NOT_RECORDED: ToolError = {
  status: 'error',
  errorClass: 'permission',
  text: 'Not run: this is a test, and its recording has no result for this call.',
  advice: 'Do not make the same call again. Go on without it, or explain.',
  outcome: 'refused',
  code: 'not-recorded',
};

export const repliesIn = ({ moments }: Timeline): TimelineReply[] =>
  moments.flatMap((moment) => ('reply' in moment ? moment.reply : []));

/** In the order of the model's replies. A subagent's calls follow the call that started it. */
export async function askedCalls(store: Store, timeline: Timeline, agent?: string): Promise<AskedCall[]> {
  const asked: AskedCall[][] = [];
  for (const call of repliesIn(timeline).flatMap(({ kept, calls }) => (kept ? calls : []))) {
    const { name, input, subagent, sent } = call;
    const child = subagent && (await findNewest(store, subagent)) && (await readTimeline(store, subagent));
    const result = subagent ? undefined : resultOf(call, timeline.state!);
    const told = sent && wasSeen(sent) ? sent.text : undefined;
    asked.push([{ run: timeline.report.id, agent, name, input, result, told, child: child || undefined }]);
    if (child) asked.push(await askedCalls(store, child, name));
  }
  return asked.flat();
}

const BY_PEOPLE: (ResultCode | undefined)[] = ['denied', 'expired', 'withdrawn', 'unanswered'];

function resultOf({ name, attempts, sent }: TimelineCall, state: RunState): ToolResult | undefined {
  const last = attempts.at(-1);
  if (last && !last.outcome)
    return { ...lostCall('The worker was lost during the call.'), outcome: 'unsure' };
  const result = last?.outcome?.result;
  const code = result?.code ?? sent?.code;
  if (result && (ran(result) || code === 'not-recorded')) return result;

  const shown = (result as ToolError | undefined) ?? sent;
  if (!shown) return undefined;
  const { status, text, advice, errorClass } = shown;
  if (BY_PEOPLE.includes(code)) return { ...NOT_RECORDED, text, advice, code };
  if (result || !toolOf(state, name)?.external) return undefined;
  if (status === 'ok') return { status, text };
  // The runner's own errors have other classes.
  return errorClass === 'unknown' ? { status: 'error', errorClass, text } : undefined;
}
