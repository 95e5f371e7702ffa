import { appendFile } from 'node:fs/promises';
import { defineAgent, defineTool, noResults } from 'loopfuse';
import { z } from 'zod';

const orders = [{ id: 'A-1002', item: 'Teapot', usd: 48 }];

export default defineAgent({
  name: 'shop',
  model: 'claude-sonnet-5-6',
  instructions: 'Refund broken goods. You are done when the order is refunded, or you can say why it is not.',
  limits: { usd: 0.25, turns: 10 },
  tools: {
    find_order: defineTool({
      description: 'Look up one order by its id.',
      input: z.object({ order: z.string() }),
      effect: 'read',
      run: ({ order }) => orders.find(({ id }) => id === order) ?? noResults(`There is no order ${order}.`),
    }),
    refund: defineTool({
      description: 'Refund an order.',
      input: z.object({ order: z.string(), usd: z.number() }),
      effect: 'once',
      key: ['order'],
      approval: true,
      run: async ({ order, usd }) => {
        await appendFile('refunds.txt', `${order} ${usd}\n`);
        return `Refunded $${usd}.`;
      },
    }),
  },
});
