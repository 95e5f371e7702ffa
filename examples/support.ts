// Refunds an order, at most once and only when a person agrees, and gives a typed answer.
import { appendFile } from 'node:fs/promises';
import { defineAgent, defineTool, ToolFailure } from 'loopfuse';
import { z } from 'zod';
import billing from './billing';
import { findOrders } from './orders';

export default defineAgent({
  name: 'support',
  model: 'claude-sonnet-5-6',
  instructions:
    'Refund wrong charges. You are done when the order is refunded, or you can say why it is not.',
  output: z.object({ refunded: z.boolean(), reply: z.string() }),
  tools: {
    ...billing.tools,
    refund: defineTool({
      description: 'Refund one order in full.',
      input: z.object({ email: z.string(), order: z.string() }),
      effect: 'once',
      approval: true,
      strict: true,
      run: async ({ email, order }, { idempotencyKey }) => {
        const found = (await findOrders(email)).find(({ id }) => id === order);
        if (!found) {
          const advice = 'Look the order up with search_orders.';
          throw new ToolFailure(`${email} has no order ${order}.`, {
            errorClass: 'validation',
            nothingHappened: true,
            advice,
          });
        }
        await appendFile('refunds.jsonl', `${JSON.stringify({ order, usd: found.usd, idempotencyKey })}\n`);
        return `Refunded $${found.usd}. This is complete.`;
      },
    }),
  },
});
