// A worker's part in a job. None of it costs money.
import { LRUCache } from 'lru-cache';
import { varsOfItem, varsProblems } from '../../src/agent/cell-vars';
import { needsClaude } from '../../src/agent/claude-only';
import type { Agents, CompiledAgent } from '../../src/agent/compile-agent';
import * as options from '../../src/agent/options';
import { itemResumption } from '../../src/client/job/resume';
import { within } from '../../src/clock';
import { UsageError } from '../../src/core/errors';
import { isJob, runOf } from '../../src/core/ids';
import { itemRunId, problemsText, type Item } from '../../src/core/job/items';
import type { Start } from '../../src/core/job/lending';
import { cutEnd, JOB_SIGNALS } from '../../src/core/job/loan';
import type { JobActivities, Prepared } from '../../src/core/job/protocol';
import { tallyOf, type JobPlan } from '../../src/core/job/state';
import type { Searchable } from '../../src/core/run/display';
import type { JobItem } from '../../src/core/run/input';
import { lowerLimits } from '../../src/core/run/limits';
import { failed } from '../../src/core/run/report';
import { blankReport } from '../../src/core/run/state';
import { sizeOf } from '../../src/core/text';
import { placeOf, readPage } from '../../src/history/job/items';
import { eachAtOnce, lookUpItems } from '../../src/history/job/jobs';
import { findNewest } from '../../src/history/journal/executions';
import { readExecution } from '../../src/history/run/runs';
import { currentRun, refuseReset, runKey, type Host, type Implementations } from '../host';

/** An item whose agent sets no `timeouts.outage` waits this long. */
const OUTAGE_MS = 6 * 3_600_000;
/** The items that start together share one payload, and one message to Temporal. */
const MOST_BYTES = 400 * 1024;
const CLOSING_MS = 10_000;

const GONE = failed('unknown', { code: 'item-not-resumable' });

/** The calls of an item's subagents go through batches too. */
function refuseBatches(agents: Agents, { name, models, subagents }: CompiledAgent): void {
  needsClaude('batch', models, `Cannot run "${name}"`);
  for (const { rules } of subagents) refuseBatches(agents, agents.get(rules.name)!);
}

export function jobActivities(
  agents: Agents,
  searchable: (host: Host) => Promise<Searchable>,
): Pick<Implementations, keyof JobActivities> {
  const pages = new LRUCache<string, Item[]>({ max: 8 });

  async function itemAt(host: Host, { items }: JobPlan, at: number): Promise<Item> {
    const [page, place] = placeOf(items, at);
    const key = `${runKey(host)} ${items.sha256} ${page}`;
    const found = pages.get(key) ?? (await readPage(host.store, currentRun(host), items, page));
    pages.set(key, found);
    return found[place]!;
  }

  async function prepare(host: Host, plan: JobPlan, { at, share, resumes }: Start): Promise<Prepared> {
    const { agent, limits, agentLimits, pool, labels, outageMs, batch } = plan;
    const item = await itemAt(host, plan, at);
    const id = itemRunId(currentRun(host), item.id);
    const loopfuseJob = { id: host.here.workflowId, batch, upTo: share, outageMs: OUTAGE_MS };
    if (!resumes) {
      const vars = await varsOfItem(agents.get(agent)?.vars, item, plan.items);
      const input: JobItem = { agent, task: item.task, vars, limits, agentLimits, pool, labels, loopfuseJob };
      return { at, workflowId: id, input: { ...input, resumedOutageMs: outageMs } };
    }
    const description = await findNewest(host.store, id);
    if (!description) return { at, workflowId: id, report: blankReport(id, agent, GONE) };
    const view = await readExecution(host.store, description);
    const before = tallyOf(view.report);
    const next = await itemResumption(host.store, view, plan, { ...loopfuseJob, upTo: before.nano + share });
    return { at, before, ...(next ?? cutEnd(description.workflowId, view.report)) };
  }

  return {
    async checkJob({ plan }, host) {
      const subject = `Cannot run "${plan.agent}"`;
      const agent = agents.get(plan.agent);
      if (!agent) return { problem: `${subject}: this worker serves only ${[...agents.keys()].join(', ')}.` };
      try {
        if (plan.batch) refuseBatches(agents, agent);
        const problems = [];
        let first = 0;
        for (const page of agent.vars ? plan.items.pages.keys() : []) {
          const items = await readPage(host.store, currentRun(host), plan.items, page);
          for (const line of await varsProblems(agent.vars!, items, plan.items, first)) problems.push(line);
          first += items.length;
        }
        if (problems.length > 0)
          return { problem: problemsText(`Some vars do not fit "${plan.agent}"`, problems) };
        const [own, given] = [plan.agentLimits, plan.limits].map((each) =>
          options.parse(options.limits, each ?? {}, subject),
        );
        const itemLimit = given!.nano ?? lowerLimits(agent.rules.limits, own!).nano;
        return { itemLimit, index: await searchable(host) };
      } catch (error) {
        if (error instanceof UsageError) return { problem: error.message };
        throw error;
      }
    },

    async dispatchItems(input, host) {
      refuseReset(host, input);
      await eachAtOnce(input.grants, ([workflowId, grant]) =>
        host.store.signal(workflowId, JOB_SIGNALS.answer, grant),
      );
      const prepared = [];
      let bytes = 0;
      for (const start of input.starts) {
        const item = await prepare(host, input.plan!, start);
        if ((bytes += sizeOf(item)) > MOST_BYTES && prepared.length > 0) break;
        prepared.push(item);
      }
      return prepared;
    },

    async lookUpItems({ workflowIds, cancel }, { store }) {
      if (cancel) await eachAtOnce(workflowIds, (workflowId) => store.cancel(workflowId));
      return lookUpItems(store, workflowIds);
    },

    // Its input is the record. A worker that serves only this job stops with it, and must first have closed its items.
    async recordJob(input, host) {
      refuseReset(host, input);
      const patience = new AbortController();
      const closed = eachAtOnce(input.closing, (id) =>
        host.store.closed(id, patience.signal).catch(() => undefined),
      );
      await within(host.clock, CLOSING_MS, closed, () => patience.abort());
      return searchable(host);
    },

    // An activity, not a signal from the item, so that a reset item cannot hand back money that is spent.
    async askJob(input, host) {
      refuseReset(host, input);
      const { store } = host;
      if (await store.signal(input.job, JOB_SIGNALS.ask, input.ask)) return true;
      // A resume takes over the items that a terminated job has left open.
      const resumed = await findNewest(store, runOf(input.job));
      return Boolean(
        resumed && isJob(resumed) && (await store.signal(resumed.workflowId, JOB_SIGNALS.ask, input.ask)),
      );
    },
  };
}
