import { runOf } from '../src/core/ids';
import { isLater } from '../src/core/run/format';
import {
  batchOf,
  isCarried,
  isDelegated,
  isForked,
  isMarked,
  unknownKeysOf,
  type WorkflowInput,
} from '../src/core/run/input';
import { MAX_TASK_BYTES } from '../src/core/run/limits';
import type { Page, PageRequest, Refused } from '../src/core/run/protocol';
import { failed, invalid, RESET } from '../src/core/run/report';
import type { RunState } from '../src/core/run/state';
import { contextCopied, restored, started } from '../src/core/run/transitions';
import { contentProblem } from '../src/core/transcript/content';
import type { ContextRef } from '../src/core/transcript/context';
import type { Run } from './run';
import type { Runtime } from './runtime/runtime';

const MISSHAPEN = failed('validation', { code: 'misshapen-input' });

/** The state that an execution starts from: its agent as frozen now, or what the execution before it carried. */
export async function begin(
  runtime: Runtime,
  input: WorkflowInput | undefined,
): Promise<{ state: RunState; warnings: string[] } | Refused> {
  const { id, workflowId, attempt, previousId } = runtime.execution;
  if (isLater(input)) return runtime.stepAside();
  if (attempt > 1) return { ending: RESET };
  if (typeof input?.agent !== 'string') return { ending: MISSHAPEN };
  if (isCarried(input)) {
    if (previousId && previousId !== input.from.runId) return { ending: RESET };
    if (runOf(input.from.workflowId) !== runOf(workflowId) && runtime.patched('refuse-copied-state'))
      return { ending: failed('validation', { code: 'copied-state' }) };
    return { state: restored(input.state), warnings: [] };
  }
  // Version 0.1.0 failed at once on such an input.
  if ('state' in input && !isMarked(input) && !runtime.patched('allow-state-key'))
    return { ending: MISSHAPEN };

  // Version 0.1.0 took a list for a blank task.
  const isRefused = Array.isArray(input.task) && !runtime.patched('task-of-blocks');
  const problem = contentProblem('task', isRefused ? '' : input.task, MAX_TASK_BYTES);
  if (problem) return { ending: invalid(problem) };
  const { agent, limits, agentLimits, pool, vars, labels } = input;
  const { files, lender } = isForked(input) ? input.fork : ({} as Partial<RunState>);
  const frozen = await runtime.runFree(
    'freezeAgent',
    {
      agent,
      limits,
      agentLimits,
      pool,
      vars,
      labels,
      inherited: isDelegated(input) ? input.parent.scope : lender && { lender },
      hasFiles: files && true,
      base: (isDelegated(input) ? input.parent.files : files)?.base,
      batch: batchOf(input),
      runId: id,
      unknownKeys: unknownKeysOf(input),
      checkId: startedByCaller(runtime),
      idChecked: runtime.execution.memo?.idChecked === true || undefined,
    },
    `freeze ${agent}`,
  );
  if (isLater(frozen)) return runtime.stepAside();
  return 'ending' in frozen ? frozen : { state: started(input, frozen), warnings: frozen.warnings };
}

/** Copies a context into this history, so that the run depends on none that retention may delete. */
export async function adoptContext(run: Run): Promise<Refused | undefined> {
  const { context: source, size, forked } = run.state;
  if (source.runId === run.runtime.execution.id) return undefined;
  const { bounds } = run.state.rules.route;
  const fork =
    forked && runOf(source.workflowId) !== run.id ? { frozen: forked.frozen, size, bounds } : undefined;
  const copied = await copyContext(run, source, fork, startedByCaller(run.runtime));
  if ('ending' in copied) return copied;
  run.apply(contextCopied, copied.context, copied.size);
  return undefined;
}

/** Gives the last page. Until the copy is whole, its source counts. */
export async function copyContext(
  { runtime }: Run,
  source: ContextRef,
  fork: PageRequest['fork'],
  checksId = false,
): Promise<Page | Refused> {
  const runId = runtime.execution.id;
  let onto: ContextRef | undefined;
  for (let offset = 0, pages = 1; ; pages++) {
    const page = await runtime.runFree(
      'copyContext',
      { runId, source, fork, offset, onto, checkId: (pages === 1 && checksId) || undefined },
      `copy the context, page ${pages}`,
    );
    if ('ending' in page || page.last) return page;
    offset += page.messages.length;
    onto = page.context;
  }
}

/** Only a caller can start an execution under an id that has been used. */
const startedByCaller = ({ execution }: Runtime) => !execution.isChild && execution.previousId === undefined;
