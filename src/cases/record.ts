// Makes a case of a stored run.
import { plural } from '../core/text';
import { attachmentsOf, imagesOf, type ToolResult } from '../core/tools/results';
import { textOf, type Message } from '../core/transcript/messages';
import { readCopy, withFiles } from '../history/files/files';
import { readTimeline, type Timeline } from '../history/run/timeline';
import type { Store } from '../history/store';
import { exportRun } from '../history/transcript/export';
import { askedCalls, NOT_RECORDED, repliesIn, type AskedCall } from './calls';
import type { Case, RecordedCall, RecordedReply } from './case';
import { joined, messageGroups } from './messages';

/** `gaps` are sentences that say where the case differs from the run. */
export async function recordCase(store: Store, id: string): Promise<{ recorded: Case; gaps: string[] }> {
  const timeline = await readTimeline(store, id);
  const { report, state, moments } = timeline;
  const isWhole = timeline.whole && !report.forkOf;
  const said = messageGroups(moments);
  const groups =
    isWhole && said.length > 0
      ? await Promise.all(said.map((group) => withFiles(store, report.id, group)))
      : [(await exportRun(store, id)).messages.slice(0, 1)];
  const [task, ...messages] = groups.map(joined);
  const asked = await askedCalls(store, timeline);
  const calls = [];
  for (const call of asked) {
    if (call.result && call.result.text !== NOT_RECORDED.text)
      calls.push(await recordCall(store, call, call.result));
  }
  const subagents = asked.flatMap(({ name, input, child }) =>
    child ? { agent: name, task: (input as { task: string }).task, replies: recordReplies(child) } : [],
  );

  const recorded: Case = {
    name: report.id,
    agent: report.agent,
    task: task!,
    messages: messages.length > 0 ? messages : undefined,
    vars: (state?.vars?.given ?? state?.vars?.value) as Case['vars'],
    // The mended agent must answer, in no more than the stuck run took. Part of a run sets no such bound.
    expect: {
      status: 'answered',
      ...(!report.forkOf && { maxTurns: Math.max(report.turns, 1), maxToolCalls: report.toolCalls }),
      maxUsd: report.spend.limitUsd,
    },
    calls,
    ...(isWhole && { replies: recordReplies(timeline) }),
    ...(isWhole && subagents.length > 0 && { subagents }),
  };
  return { recorded, gaps: gapsIn(timeline, groups) };
}

function gapsIn({ whole, report: { forkOf } }: Timeline, groups: Message[][]): string[] {
  const early = groups.flat().length - groups.length;
  const lacks = "The case has its first message and its later calls, but none of the model's replies.";
  if (forkOf) return [`The run is a fork, and its first turns belong to "${forkOf.id}". ${lacks}`];
  if (!whole) return [`Temporal no longer has the start of the run. ${lacks}`];
  return early > 0
    ? [`${plural(early, 'message')} came in the middle of a reply. The case joins each to the one before.`]
    : [];
}

async function recordCall(store: Store, call: AskedCall, result: ToolResult): Promise<RecordedCall> {
  const { status, copy } = result;
  // With the whole text, a run of the case can read other pages than this run did.
  const stored = copy?.id && !copy.readable ? await readCopy(store, call.run, copy.id) : undefined;
  const { text } = stored ?? result;
  const made = { agent: call.agent, name: call.name, input: call.input as RecordedCall['input'] };
  if (result.status === 'error') {
    const { errorClass, advice, outcome } = result;
    return { ...made, result: text, status, errorClass, advice, outcome: outcome as RecordedCall['outcome'] };
  }
  if (status === 'no_results') return { ...made, result: text, status };
  const images = imagesOf(result).map(({ mediaType, data }) => ({
    type: 'image' as const,
    source: { type: 'base64' as const, media_type: mediaType, data },
  }));
  const files = [...images, ...attachmentsOf(result)];
  if (files.length === 0) return { ...made, result: text };
  const message: Message = { role: 'user', content: [{ type: 'text', text }, ...files] };
  return { ...made, result: joined(await withFiles(store, call.run, [message])) };
}

/** Without summaries, since a run that is played again compacts at other turns, or not at all. */
function recordReplies(timeline: Timeline): RecordedReply[] {
  return repliesIn(timeline)
    .filter(({ kept, purpose }) => (purpose ? purpose === 'wrap-up' : kept))
    .map(({ content, calls, stopReason }) => ({
      text: textOf(content) || undefined,
      calls: calls.length > 0 ? calls.map(({ name, input }) => ({ name, input })) : undefined,
      stopReason: stopReason === 'end_turn' || stopReason === 'tool_use' ? undefined : stopReason,
    }));
}
