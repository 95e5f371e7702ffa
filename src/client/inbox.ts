// What waits for a person, in every run.
import { checkLabels } from '../agent/labels';
import { runOf } from '../core/ids';
import type { Wanted } from '../core/people/decisions';
import type { Memo } from '../core/run/display';
import { hasLabels, labelsIn, type Labels } from '../core/run/labels';
import type { PendingApproval } from '../core/run/report';
import { ownerOf } from '../core/subagents/family';
import { eachAtOnce } from '../history/job/jobs';
import { unlessGone } from '../history/journal/executions';
import { readExecution, readRun } from '../history/run/runs';
import type { Store } from '../history/store';
import { readContext } from '../history/transcript/transcript';

export interface InboxOptions {
  /** Only the calls of runs that have all of these. */
  labels?: Labels;
  /** Hears of each run that is left out because it was written through another payload codec. */
  onUnreadable?: (id: string) => void;
}

export interface WaitingCall extends Omit<PendingApproval, 'id'> {
  /** The run that made the call, which may be a subagent or an item of a job. */
  id: string;
  call: string;
  /** An `approval` takes `approve` or `deny`. An `answer` takes `answer` or `deny`. */
  wanted: Wanted;
  agent: string;
  askedAt: string;
  labels: Labels;
}

/** Oldest first. One search of the index finds the runs, and each one's history has the last word. */
export async function readInbox(store: Store, options: InboxOptions): Promise<WaitingCall[]> {
  const labels = checkLabels(options.labels, 'Cannot read the inbox');
  const waiting = new Set<string>();
  const hints = { status: 'waiting', reason: 'waiting-for-person', labels } as const;
  for await (const indexed of store.search({ statuses: ['RUNNING'], ...hints })) {
    const { workflowId } = indexed;
    const memo = await indexed.memo();
    if (!memo) options.onUnreadable?.(runOf(workflowId));
    else if (asksItself(workflowId, memo) && hasLabels(labelsIn(memo), labels)) waiting.add(workflowId);
  }
  const calls: WaitingCall[] = [];
  await eachAtOnce([...waiting], async (workflowId) => {
    calls.push(...((await callsOf(store, workflowId).catch(unlessGone(store))) ?? []));
  });
  return calls
    .filter((call) => hasLabels(call.labels, labels))
    .sort((a, b) => a.askedAt.localeCompare(b.askedAt) || a.id.localeCompare(b.id));
}

/** The runs above a subagent show its calls too, but only its own history has the whole arguments. */
const isOwn = (run: string, call: { id: string }) => ownerOf(run, call.id).run === run;

export const asksItself = (run: string, { pendingApprovals, pendingCalls }: Memo) =>
  [...(pendingApprovals ?? []), ...(pendingCalls ?? [])].some((call) => isOwn(run, call));

async function callsOf(store: Store, workflowId: string): Promise<WaitingCall[]> {
  const description = await store.describe(workflowId);
  if (description?.status !== 'RUNNING' || description.cancelRequested) return [];
  const { report, checkpointAt } = await readExecution(store, description, { text: false });
  const { id, agent, labels = {}, pendingApprovals = [], pendingCalls = [] } = report;
  const rows = (wanted: Wanted, pending: PendingApproval[]) =>
    pending
      .filter((each) => isOwn(id, each))
      .map(({ id: call, tool, input, expiresAt }) => {
        const askedAt = new Date(checkpointAt!).toISOString();
        return { id, call, tool, input, expiresAt, labels, wanted, agent, askedAt };
      });
  return [...rows('approval', pendingApprovals), ...rows('answer', pendingCalls)];
}

/** It reads the run's whole context, which is why the inbox leaves it out. */
export async function readToolSchema(store: Store, id: string, tool: string): Promise<object | undefined> {
  const { state } = await readRun(store, id, { text: false });
  const context = state && (await readContext(store, state.context));
  const definition = context?.prompt.tools?.find(({ name }) => name === tool);
  return definition && 'input_schema' in definition ? definition.input_schema : undefined;
}
