// What belongs to a run. One rule decides, whatever the thing is:
//
//   An execution belongs to the run that its workflow id names, and a chunk to the run that it was put for.
//   The run `A/B` belongs to `A` if it is a subagent or an item of `A`, and not if someone started it under that id.
//
// So whatever is kept with `putChunk` is found here, and erased with its run.
import { isChildId, isJob, resumesOf, runOf, WORKFLOW_TYPE, workflowIdOf } from '../core/ids';
import { ownerOf, type Execution } from '../core/run/input';
import { eachAtOnce } from './job/jobs';
import { lineage, unlessGone } from './journal/executions';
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
    // A SQL index ignores case in a prefix, so it also gives what is neither.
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

  /** Adds the executions that the index does not show yet. */
  private async catchUp(holding: Holding): Promise<Described | undefined> {
    const { store } = this;
    const indexed = holding.executions.sort((a, b) => resumesOf(a.workflowId) - resumesOf(b.workflowId));
    const last = resumesOf(indexed.at(-1)?.workflowId ?? '');
    let newest: Described | undefined;
    for (let resumes = last; ; resumes++) {
      const found = await store.describe(workflowIdOf(holding.id, resumes));
      if (found?.type === WORKFLOW_TYPE || (found && isJob(found))) newest = found;
      else if (resumes > last) break;
    }
    if (!newest) return undefined;
    const { workflowId, runId } = newest;
    const others = indexed.filter((execution) => execution.runId !== runId);
    const chain = others.length === indexed.length ? await lineage(store, newest) : [];
    const unindexed = chain.filter(
      (link) =>
        runOf(link.workflowId) === holding.id && ![newest, ...others].some((one) => one.runId === link.runId),
    );
    holding.executions = [...others, ...unindexed, { workflowId, runId }];
    return newest;
  }

  private async read(holding: Holding): Promise<void> {
    if (this.startedFromAbove.get(holding.id) === false) return;
    if (this.startedFromAbove.has(holding.id) && holding.executions.length === 0) return;
    await this.catchUp(holding);
    if (this.startedFromAbove.has(holding.id)) return;
    for (const execution of holding.executions) {
      const start = await new Journal(this.store, execution).start().catch(unlessGone(this.store));
      if (!start) continue;
      const isStarted = ownerOf(execution.workflowId, start.input) === above(holding.id);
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

const above = (run: string) => run.slice(0, run.lastIndexOf('/'));
