// The chat handler, as a CommonJS program sees it.
import type { AgentClient } from 'loopfuse';
import { chatHandler, type ChatAccess } from 'loopfuse/http';
import { typeOf } from './same.cjs';

declare const client: AgentClient;

const handler = chatHandler({ client, agent: 'a', authorize: (_, id): ChatAccess => ({ id }) });
typeOf(handler).is<(request: Request) => Promise<Response>>();
