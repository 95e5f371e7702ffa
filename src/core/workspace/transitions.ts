// How a run comes by its files, and lends them to a subagent.
import type { Execution } from '../run/input';
import type { ToolRules } from '../run/rules';
import { scopeOf, type Progress, type RunState } from '../run/state';
import type { Lender } from '../run/vars';
import type { Snapshot } from './snapshot';

/** A subagent may turn out to have had files of its own, which stay with it. */
export const filesChanged = <State extends Progress>(
  state: State,
  files: Snapshot | null | undefined,
): State => (files && files.id === (state.files ?? files).id ? { ...state, files } : state);

export const sharesFiles = ({ files }: RunState, tool: ToolRules): boolean =>
  files !== undefined && !tool.keepsApart;

/** Whose settings a subagent on this run's files goes by. */
export function lenderOf(state: RunState, execution: Execution): Lender {
  const { vars, message } = scopeOf(state) ?? {};
  return state.lender ?? { agent: state.agent, vars, message, execution };
}
