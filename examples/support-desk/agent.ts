import { defineAgent, defineTool, ToolFailure } from 'loopfuse';
import { z } from 'zod';
import { ordersOf, refundOnce } from './shop';

const refundInput = z.object({ order: z.string(), usd: z.number().positive() });

export default defineAgent({
  name: 'support-desk',
  model: 'claude-sonnet-5-6',
  instructions:
    "You are a homeware shop's support desk. Refund an order that arrived damaged, after asking for a photo. " +
    'If you are not sure which order is meant, use ask_customer. Write briefly, in plain text with no Markdown.',
  limits: { turns: 10, outputTokens: 2000 },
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
      description: 'Refund a delivered order, up to its price. A member of staff approves it first.',
      input: refundInput,
      effect: 'once',
      key: ['order'],
      approval: true,
      async run({ order, usd }, { vars: { customerId }, idempotencyKey }) {
        if (await refundOnce({ customerId, order, usd, idempotencyKey }))
          return `Refunded $${usd} for ${order}.`;
        throw new ToolFailure(`${order} has been refunded already.`, {
          errorClass: 'validation',
          nothingHappened: true,
        });
      },
    }),
  },
  hooks: {
    // Asked before staff are, and again just before the refund is paid.
    async beforeTool({ name, input, vars }) {
      if (name !== 'refund') return undefined;
      const { order, usd } = refundInput.parse(input);
      const found = (await ordersOf(vars.customerId)).find(({ id }) => id === order);
      return found?.status === 'delivered' && usd <= found.usd
        ? undefined
        : { deny: 'Only a delivered order can be refunded, once, and only up to its price.' };
    },
    // Stands in for a message to your staff.
    onWaiting({ id, pendingApprovals = [] }) {
      for (const call of pendingApprovals)
        console.log(
          `Staff: to allow ${JSON.stringify(call.input)}, run: npx loopfuse approve ${id} ${call.id}`,
        );
    },
  },
});
