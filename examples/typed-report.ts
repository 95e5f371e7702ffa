import type { AgentClient } from 'loopfuse';
import support from './support';

export async function wasRefunded(client: AgentClient, complaint: string): Promise<boolean> {
  const { output } = await client.run(support, complaint);
  return output?.refunded ?? false;
}
