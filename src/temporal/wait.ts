import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowFailedError, type Client } from '@temporalio/client';
import { causesOf } from '../core/errors';
import { isOpen, type Report } from '../core/report';
import { newest } from './executions';
import { readRun } from './runs';

export interface WaitOptions {
  /** Ends the wait, not the run. */
  signal?: AbortSignal;
  /** Called when the run starts to wait for a worker or a person. */
  onWaiting?: (report: Report) => void;
}

const LOOK_EVERY_MS = 2000;

export async function waitForRun(
  client: Client,
  id: string,
  { signal, onWaiting }: WaitOptions = {},
): Promise<Report> {
  for (;;) {
    const { workflowId } = await newest(client, id);
    const done = new AbortController();
    const either = signal ? AbortSignal.any([signal, done.signal]) : done.signal;
    // The client adds a listener for each long poll.
    setMaxListeners(0, either);
    try {
      await Promise.race([
        closed(client, workflowId, either),
        ...(onWaiting ? [watch(client, id, onWaiting, either)] : []),
      ]);
    } finally {
      done.abort();
    }
    signal?.throwIfAborted();
    const { report } = await readRun(client, id);
    // It is open again if someone has resumed it meanwhile.
    if (!isOpen(report)) return report;
  }
}

/** Outlasts a restart of the server, as the run does. */
async function closed(client: Client, workflowId: string, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      await client.withAbortSignal(signal, () => client.workflow.getHandle(workflowId).result());
      return;
    } catch (error) {
      if (error instanceof WorkflowFailedError || signal.aborted) return;
      if (!isOutage(error)) throw error;
      await sleep(1000);
    }
  }
}

const GRPC_UNAVAILABLE = 14;
const isOutage = (error: unknown) => causesOf(error).some(({ code }) => code === GRPC_UNAVAILABLE);

async function watch(
  client: Client,
  id: string,
  onWaiting: (report: Report) => void,
  signal: AbortSignal,
): Promise<void> {
  let last: string | undefined;
  while (await sleep(LOOK_EVERY_MS, true, { signal }).catch(() => false)) {
    // A failed look is no reason to give up the wait.
    const report = (await readRun(client, id, { text: false }).catch(() => undefined))?.report;
    const news = report?.status === 'waiting' ? JSON.stringify(report) : undefined;
    if (report && news && news !== last && !signal.aborted) onWaiting(report);
    last = news;
  }
}
