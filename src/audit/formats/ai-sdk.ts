// The parts of the AI SDK's ModelMessage and UIMessage, with the names that version 4 had for them.
import { fieldsOf, stringOf, textOf, type Fields } from '../fields';
import { resultOf, type Recording } from '../recording';
import type { PartReader } from './format';

export const readAiSdkPart: PartReader = (part, run) => {
  const type = String(part.type);
  if (isUiCall(part)) readUiCall(part.toolInvocation ? fieldsOf(part.toolInvocation) : part, run);
  else if (type === 'tool-call') run.call(part.toolCallId, part.toolName, part.input ?? part.args);
  else if (type === 'tool-result') {
    const output = fieldsOf(part.output);
    const failed = part.isError === true || /^error-|-denied$/.test(String(output.type));
    run.result(part.toolCallId, resultOf(textOf(output.value ?? part.output ?? part.result), failed));
  } else return /^(step-start$|source|data-|tool-approval-)/.test(type);
  return true;
};

const isUiCall = (part: Fields) =>
  part.type === 'tool-invocation' || (/^(tool-|dynamic-tool$)/.test(String(part.type)) && 'state' in part);

/** A UIMessage holds a call and its result in one part. */
function readUiCall(part: Fields, run: Recording): void {
  const { toolCallId: id, state } = part;
  const name = part.toolName ?? stringOf(part.type)?.slice('tool-'.length);
  run.call(id, name, part.input ?? part.rawInput ?? part.args);
  if (state === 'output-available' || state === 'result')
    run.result(id, resultOf(textOf(part.output ?? part.result), false));
  else if (state === 'output-error' || state === 'output-denied')
    run.result(id, resultOf(textOf(part.errorText ?? 'The call was denied.'), true));
}

/** The parts of each turn. A UIMessage holds many: they are marked, or else each call is taken for one. */
export function stepsOf(parts: Fields[]): Fields[][] {
  const marked = parts.some(({ type }) => type === 'step-start');
  const steps: Fields[][] = [[]];
  let begun = false;
  for (const [at, part] of parts.entries()) {
    const begins = marked ? part.type === 'step-start' : at > 0 && isUiCall(parts[at - 1]!);
    if (begins && begun) steps.push([]);
    begun ||= !String(part.type).startsWith('data-');
    steps.at(-1)!.push(part);
  }
  return steps;
}
