import { defineAgent, defineTool, noResults } from 'loopfuse';
import { z } from 'zod';

const orders = [{ id: 'A-1002', item: 'Teapot', usd: 48 }];

export default defineAgent({
  name: 'shop',
  model: 'claude-sonnet-5-6',
  tools: {
    find_order: defineTool({
      description: 'Look up one order by its id.',
      input: z.object({ order: z.string() }),
      effect: 'read',
      run: ({ order }) => orders.find(({ id }) => id === order) ?? noResults(`There is no order ${order}.`),
    }),
  },
});
