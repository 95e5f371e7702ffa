import type { Client } from '@temporalio/client';
import type { Prompt } from '../core/context';
import { UsageError } from '../core/errors';
import type { Message } from '../core/messages';
import type { Report } from '../core/report';
import { routeOf } from '../core/state';
import { recover } from './recover';
import { readRun } from './runs';

/** `model`, `system`, `tools` and `messages` make a valid request to the Messages API. */
export interface RunExport extends Omit<Prompt, 'format'> {
  version: 1;
  id: string;
  model: string;
  /** The live context: after a compaction, the task, the summary and what followed. */
  messages: Message[];
  report: Report;
}

export async function exportRun(client: Client, id: string): Promise<RunExport> {
  const view = await readRun(client, id);
  const { report } = view;
  if (!view.state)
    throw new UsageError(`The run "${report.id}" has not begun, so it has no transcript: ${report.message}`);
  const { state, context } = await recover(client, view, view.state);
  return {
    version: 1,
    id: report.id,
    model: routeOf(state).model,
    system: context.prompt.system,
    tools: context.prompt.tools,
    messages: [...context.messages, ...state.pending],
    report,
  };
}
