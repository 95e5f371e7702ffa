import { proxyActivities } from '@temporalio/workflow';
import { runAgent } from 'loopfuse/workflows';

export { agentRun } from 'loopfuse/workflows';

const { reply } = proxyActivities<{ reply(text: string): Promise<void> }>({ startToCloseTimeout: '1m' });

/** Your own workflow, with an agent as one of its steps. */
export async function handleTicket(question: string): Promise<string> {
  const report = await runAgent({ agent: 'billing', task: question, limits: { usd: 0.25 } });
  await reply(report.status === 'answered' ? report.text : 'A colleague will get back to you.');
  return report.status;
}
