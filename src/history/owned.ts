// What belongs to a run. One rule decides, whatever the thing is:
//
//   An execution belongs to the run that its workflow id names, and a chunk to the run that it was put for.
//   The run `A/B` belongs to `A` if it is a subagent or an item of `A`, and not if someone started it under that id.
//
// So whatever is kept with `putChunk` is found here, and erased with its run.
import { isChildId, isJob, resumesOf, runOf, WORKFLOW_TYPE, workflowIdOf } from '../core/ids';
import { ownerOf, type Execution } from '../core/run/input';
import { eachAtOnce } from './job/jobs';
import { unlessGone } from './journal/executions';
import { Journal } from './journal/journal';
import type { Described, Store } from './store';

/** What Temporal has of one run. */
export interface Holding {
  id: string;
  /** The newest is last. */
  executions: Execution[];
  chunks: Execution[];
}

/** Finds what a run owns, as often as it is asked, even while that is being erased. */
export class Owned {
  /** Temporal had an execution that its index did not show, so more may be on its way there. */
  indexLags = false;
  /** For each run below that has been read, whether the run above it started it. */
  private readonly startedFromAbove = new Map<string, boolean>();
  private mayBeJob?: boolean;

  constructor(
    private readonly store: Store,
    private readonly id: string,
  ) {}

  /** The run itself comes first, even if nothing is left of it. Each of the others follows the run that started it. */
  async find(): Promise<[Holding, ...Holding[]]> {
    const { store, id } = this;
    const own: Holding = { id, executions: [], chunks: [] };
    const below = new Map<string, Holding>();
    const holdingOf = (run: string) => {
      if (!run.startsWith(`${id}/`)) return run === id ? own : undefined;
      if (!below.has(run)) below.set(run, { id: run, executions: [], chunks: [] });
      return below.get(run);
    };
    for (const filter of [{ run: id }, { idPrefix: `${id}/` }])
      for await (const { workflowId, runId } of store.search(filter))
        holdingOf(runOf(workflowId))?.executions.unshift({ workflowId, runId });
    for await (const { run, workflowId, runId } of store.chunksNear(id))
      holdingOf(run)?.chunks.push({ workflowId, runId });

    const newest = await this.catchUp(own);
    // A job's items are stored before it starts, and are erased last.
    this.mayBeJob ??= newest ? isJob(newest) : own.chunks.length > 0;
    await eachAtOnce([...below.values()], (holding) => this.read(holding));
    const owned = [...below.values()].filter((holding) => this.owns(holding.id));
    return [own, ...owned.sort((a, b) => a.id.length - b.id.length)];
  }

  /** Puts the executions in order, adds the latest if the index does not show them yet, and gives the newest. */
  private async catchUp(holding: Holding): Promise<Described | undefined> {
    holding.executions.sort((a, b) => resumesOf(a.workflowId) - resumesOf(b.workflowId));
    const last = resumesOf(holding.executions.at(-1)?.workflowId ?? '');
    let newest: Described | undefined;
    for (let resumes = last; ; resumes++) {
      const found = await this.store.describe(workflowIdOf(holding.id, resumes));
      if (found && (found.type === WORKFLOW_TYPE || isJob(found))) {
        const others = holding.executions.filter(({ runId }) => runId !== found.runId);
        this.indexLags ||= others.length === holding.executions.length;
        holding.executions = [...others, { workflowId: found.workflowId, runId: found.runId }];
        newest = found;
      } else if (resumes > last) return newest;
    }
  }

  private async read(holding: Holding): Promise<void> {
    if (this.startedFromAbove.has(holding.id)) return;
    await this.catchUp(holding);
    for (const execution of holding.executions) {
      const found = await readOwner(this.store, execution);
      if (!found) continue;
      const isStarted = found.owner === above(holding.id);
      this.startedFromAbove.set(holding.id, isStarted);
      if (isStarted) return;
    }
  }

  /** A run with no execution is an item that has not begun, or one that retention has taken. Only its id can tell. */
  private owns(run: string): boolean {
    if (run === this.id) return true;
    const isBelow =
      this.startedFromAbove.get(run) ?? (isChildId(run) || (above(run) === this.id && this.mayBeJob));
    return Boolean(isBelow) && this.owns(above(run));
  }
}

/** Undefined if the execution is gone. */
export async function readOwner(store: Store, execution: Execution): Promise<{ owner?: string } | undefined> {
  const start = await new Journal(store, execution).start().catch(unlessGone(store));
  return start && { owner: ownerOf(execution.workflowId, start.input) };
}

const above = (run: string) => run.slice(0, run.lastIndexOf('/'));
