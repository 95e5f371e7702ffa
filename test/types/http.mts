// The chat handler, as an ESM program sees it.
import type { UIMessage } from 'ai';
import type { AgentClient } from 'loopfuse';
import { chatHandler, type SpendData, type StopData } from 'loopfuse/http';

declare const client: AgentClient;
declare const user: { id: string } | null;

export type Message = UIMessage<never, { spend: SpendData; stop: StopData }>;

chatHandler({ client, agent: 'a', authorize: async (_, chat) => user && { id: `${user.id}:${chat}` } });
// @ts-expect-error Letting a caller in takes the id of a conversation.
chatHandler({ client, agent: 'a', authorize: () => true });
// @ts-expect-error There is no handler that is open to all by default.
chatHandler({ client, agent: 'a' });
