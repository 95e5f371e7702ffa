// A request to the model. The worker that sends it and the reader that shows it later both build it here.
import type { ModelRequest } from '../run/protocol';
import { cut } from '../text';
import { runnerNote } from '../transcript/authors';
import { markedPrompt } from '../transcript/cache-marks';
import { asSent, type Context, type Prompt } from '../transcript/context';
import { flatten, userMessage, withoutFacts } from '../transcript/messages';
import { withoutInterruptedCalls } from '../transcript/server-tools';
import { withBareReferences } from '../transcript/tool-references';
import type { Effort, Message, OutputFormat } from '../transcript/types';

export interface RequestBody extends Pick<Prompt, 'system' | 'tools'> {
  model: string;
  messages: Message[];
  output_config?: { effort?: Effort; format?: OutputFormat };
  tool_choice?: { type: 'none' };
}

/** Attachments are still references in it, and no message is marked for the cache. */
export function requestFor(
  { prompt, messages: earlier }: Context,
  request: Omit<ModelRequest, 'context'>,
): RequestBody {
  const { route, effort, aside: side } = request;
  const { system, tools } = markedPrompt(prompt);
  // A summary is prose, whatever the answer must be.
  const format = side?.purpose === 'summary' ? undefined : prompt.format;
  let messages = [...earlier, ...asSent(request.messages, side)];
  if (side?.excerptBytes) messages = [userMessage(cut(flatten(messages), side.excerptBytes))];
  if (side) messages.push(runnerNote(side.instruction));
  return {
    model: route.model,
    system,
    tools,
    messages: withoutInterruptedCalls(withBareReferences(tools, withoutFacts(messages))),
    ...((effort ?? format) && { output_config: { effort, format } }),
    ...(side?.forbidTools && tools && { tool_choice: { type: 'none' } }),
  };
}
