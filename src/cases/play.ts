// Puts a case's task and messages to an agent.
import type { Agent } from '../agent/define';
import { RunsClient, type SubmitOptions } from '../client/runs-client';
import type { Report } from '../core/run/report';
import type { Store } from '../history/store';
import type { Case } from './case';

interface PlayOptions extends SubmitOptions {
  id: string;
  /** Cancels the run. */
  signal?: AbortSignal;
}

/** Gives the report of the last reply. A conversation ends at the first message that is not answered. */
export async function playCase(
  store: Store,
  agent: Agent | string,
  { task, messages = [], vars }: Case,
  { id, ...given }: PlayOptions,
): Promise<Report> {
  const client = new RunsClient(store);
  const options = { ...given, vars: (given.vars as object | undefined) ?? vars };

  async function close(): Promise<Report> {
    await client.cancel(id);
    await store.closed(id, new AbortController().signal);
    return client.show(id);
  }

  try {
    if (messages.length === 0) return await client.run(agent, task, { ...options, id });
    let report = await client.send(agent, id, task, options);
    for (const message of messages) {
      if (report.status === 'answered') report = await client.send(agent, id, message, options);
    }
    await close();
    return report;
  } catch (error) {
    const report = await close().catch(() => undefined);
    if (report && given.signal?.aborted) return report;
    throw error;
  }
}
