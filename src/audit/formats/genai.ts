// The parts of a message in OpenTelemetry's GenAI conventions.
import { textOf, unpacked } from '../fields';
import { unflaggedResult } from '../recording';
import type { PartReader } from './format';

export const readGenAiPart: PartReader = (part, run) => {
  if (part.type === 'tool_call') run.call(part.id, part.name, unpacked(part.arguments));
  else if (part.type === 'tool_call_response')
    run.result(part.id, unflaggedResult(textOf(part.response ?? part.result)));
  else return /^server_tool_call(_response)?$/.test(String(part.type));
  return true;
};
