import { UsageError } from '../../core/errors';
import { requestFor, withoutInterruptedCalls, type RequestBody } from '../../core/model/request';
import type { Report } from '../../core/run/report';
import { routeOf } from '../../core/run/state';
import { withMarks } from '../../core/transcript/cache-marks';
import type { Prompt } from '../../core/transcript/context';
import { withoutFacts, type Block, type Message } from '../../core/transcript/messages';
import { withBareReferences } from '../../core/transcript/tool-references';
import { withFiles } from '../files/files';
import { recover } from '../run/recover';
import { readRun } from '../run/runs';
import type { Store } from '../store';
import { readTurn } from './turn';

/** `model`, `system`, `tools` and `messages` make a valid request to the Messages API. */
export interface RunExport extends Pick<Prompt, 'system' | 'tools'> {
  version: 1;
  id: string;
  model: string;
  /** The live context: after a compaction, the task, the summary and what followed. */
  messages: Message[];
  report: Report;
  /** For an audit: the ids of the latest calls that really waited, and when the run made its calls. */
  timing?: { waits: string[]; from: number; to: number };
}

/** The request of one turn, as it was sent. */
export interface TurnExport
  extends Omit<RunExport, 'timing'>, Pick<RequestBody, 'output_config' | 'thinking' | 'tool_choice'> {
  turn: number;
  max_tokens: number;
  /** What the model made of it, if it answered. */
  reply?: { content: Block[]; stop_reason: string };
}

export async function exportRun(store: Store, id: string): Promise<RunExport> {
  const view = await readRun(store, id);
  const { report } = view;
  if (!view.state)
    throw new UsageError(`The run "${report.id}" has not begun, so it has no transcript: ${report.message}`);
  const { state, context } = await recover(store, view, view.state);
  const messages = withoutInterruptedCalls(
    withBareReferences(context.prompt.tools, [...context.messages, ...withoutFacts(state.pending)]),
  );
  return {
    version: 1,
    id: report.id,
    model: routeOf(state).model,
    system: context.prompt.system,
    tools: context.prompt.tools,
    messages: await withFiles(store, report.id, messages),
    report,
    ...(state.period && { timing: { ...state.period, waits: state.waits ?? [] } }),
  };
}

export async function exportTurn(store: Store, id: string, turn: number): Promise<TurnExport> {
  const view = await readRun(store, id);
  const { report } = view;
  const { attempt, outcome, context } = await readTurn(store, view, turn);
  const request = requestFor(context, attempt);
  const reply = outcome && 'reply' in outcome && outcome.reply;
  return {
    version: 1,
    id: report.id,
    turn,
    ...request,
    messages: withMarks(context.prompt, await withFiles(store, report.id, request.messages), outcome?.marks),
    max_tokens: attempt.maxTokens,
    ...(reply && { reply: { content: reply.content, stop_reason: reply.stopReason } }),
    report,
  };
}
