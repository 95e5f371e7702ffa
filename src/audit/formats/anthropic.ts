// The content blocks of Anthropic's Messages API.
import { listOf, textOf } from '../fields';
import { resultOf } from '../recording';
import type { PartReader } from './format';

/** The guard of a live run does not see the tools that the API runs itself. */
const RUN_BY_THE_API = /^(server|mcp)_tool_use$|_tool_result$/;

/** A tool search's result as loopfuse's own runs keep it. It has no text as it is sent. */
function toolsFoundIn(content: unknown): string | undefined {
  const names = listOf(content).flatMap(({ type, tool_name }) =>
    type === 'tool_reference' ? String(tool_name) : [],
  );
  return names.length > 0 ? ['ok', ...names].join('\n') : undefined;
}

export const readAnthropicPart: PartReader = (part, run) => {
  if (part.type === 'tool_use') run.call(part.id, part.name, part.input);
  else if (part.type === 'tool_result')
    run.result(
      part.tool_use_id,
      resultOf(
        toolsFoundIn(part.content) ?? textOf(part.content),
        part.is_error === true || part.status === 'failed',
      ),
    );
  else if (part.type === 'compaction') run.compaction();
  else return RUN_BY_THE_API.test(String(part.type));
  return true;
};
