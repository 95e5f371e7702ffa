// Holds a conversation with an agent like that of support-desk, from code, as a webhook for email or SMS would.
import type { AgentClient, Report } from 'loopfuse';

type Incoming = { customerId: string; messageId: string; text: string };

export function receive(client: AgentClient, { customerId, messageId, text }: Incoming) {
  return client.send('sms-desk', `sms:${customerId}`, text, { messageId, vars: { customerId } });
}

export async function answerQuestion(client: AgentClient, report: Report, choice: string) {
  await client.answer(report.id, report.pendingCalls?.[0]?.id, choice);
}

export async function refundHalf(client: AgentClient, report: Report, by: string) {
  for (const { id, input } of report.pendingApprovals ?? []) {
    const { order, usd } = input as { order: string; usd: number };
    await client.approve(report.id, id, { input: { order, usd: usd / 2 }, by });
  }
}
