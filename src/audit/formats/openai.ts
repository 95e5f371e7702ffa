// OpenAI's chat messages, which keep their calls beside the content.
import { fieldsOf, listOf, shapeOf, textOf, unpacked, type Fields } from '../fields';
import { unflaggedResult, type Recording } from '../recording';

export function readOpenAiCalls(message: Fields, run: Recording): void {
  for (const call of listOf(message.tool_calls)) {
    if (!call.function && !call.custom)
      throw new Error(`a tool call with ${shapeOf(call)} is not understood`);
    const { name, arguments: args, input } = fieldsOf(call.function ?? call.custom);
    run.call(call.id, name, unpacked(args ?? input));
  }
  for (const call of listOf(message.function_call)) run.call(call.name, call.name, unpacked(call.arguments));
}

/** False if the message is no result in this format. */
export function readOpenAiResult(message: Fields, run: Recording): boolean {
  if (message.role !== 'tool' && message.role !== 'function') return false;
  const resultsAreParts = message.parts || listOf(message.content).some((part) => 'toolCallId' in part);
  if (resultsAreParts) return false;
  run.result(message.tool_call_id ?? message.name, unflaggedResult(textOf(message.content)));
  return true;
}
