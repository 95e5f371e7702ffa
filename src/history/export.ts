import { referenceOf } from '../core/attachment';
import { attachmentsIn } from '../core/conversation/attachments';
import type { Prompt } from '../core/conversation/context';
import type { Message } from '../core/conversation/messages';
import { withoutInterruptedCalls } from '../core/conversation/server-tools';
import { UsageError } from '../core/errors';
import type { Report } from '../core/run/report';
import { routeOf } from '../core/run/state';
import { readFile, withData } from './files';
import { recover } from './recover';
import { readRun } from './runs';
import type { Store } from './store';

/** `model`, `system`, `tools` and `messages` make a valid request to the Messages API. */
export interface RunExport extends Omit<Prompt, 'format'> {
  version: 1;
  id: string;
  model: string;
  /** The live context: after a compaction, the task, the summary and what followed. */
  messages: Message[];
  report: Report;
  /** For an audit: the ids of the latest calls that really waited, and when the run made its calls. */
  timing?: { waits: string[]; from: number; to: number };
}

export async function exportRun(store: Store, id: string): Promise<RunExport> {
  const view = await readRun(store, id);
  const { report } = view;
  if (!view.state)
    throw new UsageError(`The run "${report.id}" has not begun, so it has no transcript: ${report.message}`);
  const { state, context } = await recover(store, view, view.state);
  const messages = withoutInterruptedCalls([...context.messages, ...state.pending]);
  const files = new Map<string, string | undefined>();
  for (const reference of attachmentsIn(messages).flatMap((attachment) => referenceOf(attachment) ?? []))
    if (!files.has(reference.sha256))
      files.set(reference.sha256, await readFile(store, report.id, reference));
  return {
    version: 1,
    id: report.id,
    model: routeOf(state).model,
    system: context.prompt.system,
    tools: context.prompt.tools,
    messages: withData(messages, files),
    report,
    ...(state.period && { timing: { ...state.period, waits: state.waits ?? [] } }),
  };
}
