// The calls with an effect that a run has made, kept for a fork of it. They outlast the source's own history.
import { bookOf, toolOf, type RunState } from '../../core/run/state';
import { didNothing, unscoped, withDoubt } from '../../core/tools/effects';
import type { RecordRef } from '../../core/tools/forks';
import { lostCall, type ToolResult } from '../../core/tools/results';
import type { SentResult } from '../../core/transcript/authors';
import { findNewest } from '../journal/executions';
import { readTimeline, type TimelineCall } from '../run/timeline';
import type { Store } from '../store';
import { chunksFor, readChunks, writeChunks } from './chunks';
import { sha256 } from './files';

export interface RecordedEffect {
  name: string;
  /** As the model wrote it. */
  input: unknown;
  fingerprints: string[];
  result: ToolResult;
}

/** Those from `turn` on come first, since the fork is about to make them again. The earlier follow, newest first. */
export async function recordOf(store: Store, id: string, turn = 1): Promise<RecordedEffect[]> {
  const { state, moments } = await readTimeline(store, id);
  if (!state) return [];
  const [earlier, later]: RecordedEffect[][] = [[], []];
  for (const reply of moments.flatMap((moment) => ('reply' in moment ? moment.reply : [])))
    (reply.turn < turn ? earlier! : later!).push(...(await effectsIn(store, reply.calls, state)));
  const inherited =
    state.forked && state.forkRules?.record && (await readRecord(store, state.forkRules.record));
  return [...later!, ...earlier!.reverse(), ...(inherited ?? [])];
}

/** What these calls did, or may have done, with what their subagents did. */
export async function effectsIn(
  store: Store,
  calls: TimelineCall[],
  state: RunState,
): Promise<RecordedEffect[]> {
  const made: RecordedEffect[] = [];
  for (const call of calls) {
    const { subagent } = call;
    const hasRun = subagent && (await findNewest(store, subagent));
    made.push(...(hasRun ? await recordOf(store, subagent) : effectOf(call, state)));
  }
  return made;
}

function effectOf({ name, input, attempts, sent }: TimelineCall, state: RunState): RecordedEffect[] {
  const tool = toolOf(state, name);
  const last = attempts.at(-1);
  // A deploy may have changed the tool since, or removed it.
  const effect = last?.effect ?? tool?.effect;
  if (!effect || effect === 'read' || tool?.subagent) return [];
  const lost = lostCall(bookOf(state).says.endedDuringCall);
  const result = last ? withDoubt(effect, last.outcome?.result ?? lost) : tool?.external && answerIn(sent);
  if (!result || didNothing(result)) return [];
  return [{ name, input, fingerprints: last?.fingerprints.map(unscoped) ?? [], result: asText(result) }];
}

/** A person's answer is stored only as the model was sent it. */
const answerIn = (sent?: SentResult): ToolResult | undefined =>
  sent?.status === 'ok' ? { status: 'ok', text: sent.text } : undefined;

/** Files belong to the run that was given them. */
const asText = (result: ToolResult): ToolResult =>
  result.status === 'ok' ? { status: 'ok', text: result.text } : { ...result, copy: undefined };

export async function writeRecord(store: Store, run: string, calls: RecordedEffect[]): Promise<RecordRef> {
  const data = Buffer.from(JSON.stringify(calls));
  const ref = { run, sha256: sha256(data), bytes: data.length };
  await writeChunks(store, run, ref.sha256, data);
  return ref;
}

/** Undefined if any of it is gone. */
export async function readRecord(store: Store, ref: RecordRef): Promise<RecordedEffect[] | undefined> {
  const data = await readChunks(store, ref.run, ref.sha256, chunksFor(ref.bytes));
  return sha256(data) === ref.sha256 ? (JSON.parse(data.toString()) as RecordedEffect[]) : undefined;
}
