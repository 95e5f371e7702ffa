// The web server. It keeps no state: a conversation is in Temporal.
import { randomUUID } from 'node:crypto';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
import { parse } from 'hono/utils/cookie';
import type { AgentClient } from 'loopfuse';
import { chatHandler } from 'loopfuse/http';
import agent from './agent';

export function createApp(client: AgentClient, pageFolder: string) {
  const chat = chatHandler({
    client,
    agent,
    authorize(request, chatId) {
      const customerId = customerOf(request);
      // The chat's id is the browser's word, and staff will paste it into a terminal.
      if (customerId && /^[\w-]{1,64}$/.test(chatId))
        return { id: `desk:${customerId}:${chatId}`, vars: { customerId }, by: customerId };
    },
  });

  return new Hono()
    .all('/api/chat/*', (c) => chat(c.req.raw))
    .get('/', (c, next) => {
      if (!customerOf(c.req.raw)) setCookie(c, 'customer', randomUUID(), { httpOnly: true, sameSite: 'Lax' });
      return next();
    })
    .use(serveStatic({ root: pageFolder }));
}

/** Stands in for your sign-in: each browser is a customer, known by a random cookie. */
function customerOf(request: Request): string | undefined {
  const { customer = '' } = parse(request.headers.get('cookie') ?? '');
  return /^[\da-f-]{36}$/.test(customer) ? customer : undefined;
}
