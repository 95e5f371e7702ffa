import type { AgentClient } from 'loopfuse';
import support from './support';

export async function wasRefunded(client: AgentClient, complaint: string): Promise<boolean> {
  const report = await client.run(support, complaint);
  return report.status === 'answered' && report.output.refunded;
}
