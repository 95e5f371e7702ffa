import { defineAgent, defineTool, ToolFailure } from 'loopfuse';
import { z } from 'zod';
import { ordersOf, pay } from './shop';

export default defineAgent({
  name: 'support-desk',
  model: 'claude-sonnet-5-6',
  instructions:
    "You are a homeware shop's support desk. Refund an order that arrived damaged, after asking for a photo. " +
    'If you are not sure which order is meant, use ask_customer. Write briefly, in plain text with no Markdown.',
  limits: { usd: 0.5, turns: 10, outputTokens: 2000 },
  vars: z.object({ customerId: z.string() }),
  forRun: () => ({ instructions: `Today is ${new Date().toDateString()}.` }),
  tools: {
    list_orders: defineTool({
      description: "All of this customer's orders.",
      input: z.object({}),
      effect: 'read',
      run: (_, { vars }) => ordersOf(vars.customerId),
    }),
    ask_customer: defineTool({
      description: 'Ask the customer to choose. They may also answer in their own words.',
      input: z.object({ question: z.string(), choices: z.array(z.string()).max(5) }),
      external: true,
    }),
    refund: defineTool({
      description: 'Refund a delivered order, up to its price.',
      input: z.object({ order: z.string(), usd: z.number().positive() }),
      effect: 'once',
      oncePer: 'message',
      approval: true,
      async run({ order, usd }, { vars: { customerId }, idempotencyKey }) {
        // The customer gives the approval here, so the shop's rules must be in code.
        const found = (await ordersOf(customerId)).find(({ id }) => id === order);
        if (found?.status !== 'delivered' || usd > found.usd)
          throw new ToolFailure('Only a delivered order can be refunded, and only up to its price.', {
            errorClass: 'validation',
            nothingHappened: true,
          });
        await pay({ customerId, order, usd, idempotencyKey });
        return `Refunded $${usd} for ${order}.`;
      },
    }),
  },
});
