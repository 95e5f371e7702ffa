import type { DecisionFlags } from '../input/flags';
import { readTask } from '../input/task';
import { acknowledge, openSession } from '../session';

export default async function steer(id: string, text: string, flags: DecisionFlags): Promise<void> {
  const message = await readTask(text);
  const session = await openSession(flags);
  await session.client.steer(id, message, { by: flags.by });
  await acknowledge(session, id, 'The agent will read that at its next turn.', flags);
}
