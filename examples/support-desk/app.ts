// The web server. It keeps no state: the conversations, their photos and their list are in Temporal.
import { createHash, randomUUID } from 'node:crypto';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
import { parse } from 'hono/utils/cookie';
import type { AgentClient, ListedRun } from 'loopfuse';
import { chatHandler } from 'loopfuse/http';
import agent from './agent';

const YEAR_S = 365 * 24 * 3600;

export function createApp(client: AgentClient, pageFolder: string) {
  const chat = chatHandler({
    client,
    agent,
    authorize(request, chatId) {
      const customerId = customerOf(request);
      // The chat's id is the browser's word, and staff will paste it into a terminal.
      if (!customerId || !/^[\w-]{1,64}$/.test(chatId)) return undefined;
      return {
        id: `desk:${customerId}:${chatId}`,
        vars: { customerId },
        by: customerId,
        labels: { customer: customerId },
        limits: { usd: 0.5 },
        // Without a pool, each new chat would be a new budget.
        pool: { name: `desk-${customerId}`, usd: 2, per: 'day' },
      };
    },
  });

  return new Hono()
    .all('/api/chat/*', (c) => chat(c.req.raw))
    .get('/api/chats', async (c) => {
      const customer = customerOf(c.req.raw);
      if (!customer) return c.text('Reload the page to sign in.', 403);
      const runs = await client.list({ labels: { customer }, limit: 200 });
      c.header('cache-control', 'no-store');
      return c.json(runs.map(forCustomer));
    })
    .get('/', (c, next) => {
      const session = sessionOf(c.req.raw) ?? randomUUID();
      setCookie(c, 'session', session, { httpOnly: true, sameSite: 'Lax', maxAge: YEAR_S });
      return next();
    })
    .use(serveStatic({ root: pageFolder }));
}

/** A row of the list also holds what only staff should see, such as the text of an error. */
function forCustomer({ id, title, updatedAt }: ListedRun) {
  return { id: id.split(':')[2], title: title.replaceAll('[image]', '').trim(), updatedAt };
}

/** Stands in for your sign-in: each browser is a customer, known by a random cookie. */
function sessionOf(request: Request): string | undefined {
  const { session = '' } = parse(request.headers.get('cookie') ?? '');
  return /^[\da-f-]{36}$/.test(session) ? session : undefined;
}

/** Ids and labels are shown to staff and are not encrypted, so they must not hold the cookie itself. */
function customerOf(request: Request): string | undefined {
  const session = sessionOf(request);
  return session && createHash('sha256').update(session).digest('hex').slice(0, 24);
}
