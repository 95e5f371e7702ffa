import { scopeOf } from '../../src/core/run/state';
import { fits } from '../../src/core/text';
import { pageBytesFor, ran, type ToolResult } from '../../src/core/tools/results';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/**
 * Shows `afterTool` a result that came from a subagent or a person, and stores it if it is to be paged. For any other
 * result, both happen where the tool runs.
 */
export async function screen(
  run: Run,
  { call }: TurnCall,
  result: ToolResult,
  turn: TurnCall[],
): Promise<ToolResult> {
  const { agent, rules, context } = run.state;
  const pageBytes = pageBytesFor(turn.length, rules.context, run.book);
  const onlyStore = rules.hooks?.afterTool ? undefined : true;
  if (!ran(result) || (onlyStore && fits(result.text, pageBytes ?? Infinity))) return result;
  const textBytes = rules.context.resultBytes;
  return run.runtime.runFree(
    'screenResult',
    { agent, call, scope: scopeOf(run.state), context, result, textBytes, pageBytes, onlyStore },
    `check the result of ${call.name}`,
    { evenIfCancelled: true },
  );
}
