// A reader's state has the tools of one moment, and a run that has met a deploy has had others.
import type { RunState } from '../../core/run/state';
import { changeIn, type JournalEvent } from '../journal/events';

/** Adds the tools that the run took with this event, in place of any of their names. */
export async function withToolsOf(state: RunState, event: JournalEvent): Promise<RunState> {
  const given = event.kind === 'agentFrozen' ? await event.output() : await changeIn(event);
  if (!given || !('rules' in given)) return state;
  const byName = new Map([...state.rules.tools, ...given.rules.tools].map((tool) => [tool.name, tool]));
  return { ...state, rules: { ...state.rules, tools: [...byName.values()] } };
}
