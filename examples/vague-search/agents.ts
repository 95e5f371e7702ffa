// One agent twice: with a tool whose result never ends, and with that tool mended. See docs/guides/evals.md.
import { defineAgent, defineTool } from 'loopfuse';
import { z } from 'zod';
import { findOrders, type Order } from '../orders';

export const orderFinder = (describe: (orders: Order[]) => unknown) =>
  defineAgent({
    name: 'orders',
    model: 'claude-sonnet-5-6',
    instructions: 'List all the orders of a customer.',
    tools: {
      search_orders: defineTool({
        description: 'Find the orders of one customer.',
        input: z.object({ email: z.string() }),
        effect: 'read',
        run: async ({ email }) => describe(await findOrders(email)),
      }),
    },
  });
