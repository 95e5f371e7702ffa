import { defineAgent, defineTool, noResults } from 'loopfuse';
import { z } from 'zod';
import { findOrders } from './orders';

export default defineAgent({
  name: 'billing',
  model: 'claude-sonnet-5-6',
  instructions: 'Answer billing questions. You are done when the charge is explained.',
  limits: { usd: 0.5, turns: 20 },
  tools: {
    search_orders: defineTool({
      description: 'Find the orders of one customer.',
      input: z.object({ email: z.string() }),
      effect: 'read',
      run: async ({ email }, { signal }) => {
        const orders = await findOrders(email, signal);
        return orders.length > 0 ? orders : noResults(`No orders for ${email}.`);
      },
    }),
  },
});
