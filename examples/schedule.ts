// Has Temporal start a run of an agent every weekday morning.
import type { Client } from '@temporalio/client';
import type { RunInput } from 'loopfuse';

export function scheduleReview(temporal: Client) {
  const input: RunInput = { agent: 'auditor', task: "Review yesterday's charges.", limits: { usd: 0.25 } };
  return temporal.schedule.create({
    scheduleId: 'morning-review',
    spec: { cronExpressions: ['0 7 * * MON-FRI'], timezone: 'Europe/London' },
    action: { type: 'startWorkflow', workflowType: 'agentRun', taskQueue: 'loopfuse.auditor', args: [input] },
    policies: { overlap: 'SKIP', catchupWindow: '1h' },
  });
}
