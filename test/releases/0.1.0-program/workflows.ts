import { executeChild, workflowInfo } from '@temporalio/workflow';
import type { Report, RunInput } from 'loopfuse';
import { agentRun, runAgent } from 'loopfuse/workflows';
import type { Child, Job } from './types';

export { agentRun, budgetPool } from 'loopfuse/workflows';

const child = <T>(input: RunInput, options?: Child): Promise<Report<T>> => runAgent<T>(input, options);

export async function countThrice(agent: string): Promise<unknown[]> {
  const { workflowId, taskQueue } = workflowInfo();
  const job: Job = { agent, task: 'Count.', limits: { usd: 0.4 }, pool: undefined, tenant: 'acme' };
  const typed = await child<{ n: number }>(job, { id: `${workflowId}-typed`, taskQueue, tenant: 'acme' });
  let report = await runAgent({ agent, task: 'Count.', limits: { usd: 0.0001 } });
  const { reason } = report;
  report = await executeChild(agentRun, { args: [job] });
  return [typed.output?.n, reason, report.status];
}
