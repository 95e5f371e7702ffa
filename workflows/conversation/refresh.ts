// A run takes its worker's agent at each new message and at a resume. In between, it follows only MCP servers' lists.
import { instructionsChanged } from '../../src/core/conversation/transitions';
import { onceToolsOf } from '../../src/core/deploys/once-tools';
import { agentChanged, agentChecked } from '../../src/core/deploys/transitions';
import { isSameChoice } from '../../src/core/finishing/shapes';
import { hash } from '../../src/core/ids';
import { destinationOf } from '../../src/core/model/routes';
import { isFullyIndexed } from '../../src/core/run/display';
import type { Held, Prepared } from '../../src/core/run/protocol';
import type { Ending } from '../../src/core/run/report';
import { routeOf, scopeOf, type RunState } from '../../src/core/run/state';
import { indexChecked } from '../../src/core/run/transitions';
import { withFact } from '../../src/core/run/upgrade';
import { filesChanged } from '../../src/core/workspace/transitions';
import type { Run } from '../run';

/** Also has the agent's `forRun` called again. */
export async function refreshAgent(run: Run): Promise<Ending | undefined> {
  if (!run.isCurrent && !run.state.rules.forRun) return undefined;
  const prepared = await ask(run, run.isCurrent ? heldBy(run.state) : undefined, 'check the agent');
  if ('ending' in prepared) return withFact(prepared.ending);
  run.apply(agentChecked);
  take(run, prepared);
  if (prepared.instructions !== undefined) run.apply(instructionsChanged, prepared.instructions);
  run.savingForWrapUp = run.state.rules.wrapUp;
  return undefined;
}

export async function followToolLists(run: Run): Promise<void> {
  run.toolListChanged = false;
  if (run.interruption || !run.isCurrent) return;
  const prepared = await ask(run, { ...heldBy(run.state), listsOnly: true }, 'list the tools again').catch(
    // The turn's calls must still get their results.
    (error: unknown) => {
      if (!run.runtime.cancelled) throw error;
      return {};
    },
  );
  if (!('ending' in prepared)) take(run, prepared);
}

function ask({ state, runtime }: Run, held: Held | undefined, summary: string) {
  const { agent, instructions } = state;
  const known = instructions?.hash ?? hash('');
  return runtime.runFree('prepareMessage', { agent, scope: scopeOf(state), known, held }, summary);
}

export function heldBy(state: RunState): Held {
  const { edition, context, size, rules, sessions, effects, formerTools: former } = state;
  const once = Object.keys(effects).length > 0 ? { tools: onceToolsOf(rules.tools), former } : undefined;
  const wantsIndex = !isFullyIndexed(rules) || undefined;
  return {
    wantsIndex,
    hasFiles: state.files && true,
    base: state.files?.base,
    edition,
    context,
    size,
    ...destinationOf(routeOf(state)),
    batch: rules.route.batch,
    sessions,
    once,
    choice: rules.choice,
    wanted: state.choice,
  };
}

function take(run: Run, { change, kept, index, files }: Prepared): void {
  if (index?.searchable) run.apply(indexChecked, index);
  if (kept !== undefined) run.note({ code: 'agent-kept', text: kept }, 'warn');
  if (!change) return;
  const { edition, rules } = run.state;
  const model = change.model === routeOf(run.state).model ? undefined : change.model;
  run.apply(agentChanged, change);
  run.apply(filesChanged, files);
  // A run of an earlier release has no edition to tell by.
  if (!edition && !change.prefix) return;
  if (edition?.own === change.edition.own && !isSameChoice(rules.choice, change.rules.choice))
    return run.note({ code: 'first-model', model: change.model });
  const { added, removed, warnings } = change;
  const code = edition?.own === change.edition.own ? 'tools-changed' : 'agent-changed';
  run.note({ code, model, added, removed });
  for (const text of warnings) run.note({ code: 'setup-warning', text }, 'warn');
}
