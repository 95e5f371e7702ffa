import { scopeOf } from '../../src/core/run/state';
import { ran, type ToolResult } from '../../src/core/tools/results';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/** Shows `afterTool` a result that came from a subagent or a person. Any other meets it where the tool runs. */
export async function screen(run: Run, { call }: TurnCall, result: ToolResult): Promise<ToolResult> {
  const { agent, rules, context } = run.state;
  if (!rules.hooks?.afterTool || !ran(result)) return result;
  return run.runtime.runFree(
    'screenResult',
    { agent, call, scope: scopeOf(run.state), context, result, textBytes: rules.context.resultBytes },
    `check the result of ${call.name}`,
    { evenIfCancelled: true },
  );
}
