import { defineAgent, defineTool } from 'loopfuse';
import { z } from 'zod';
import { findOrders } from './orders';

export default defineAgent({
  name: 'tenant',
  model: 'claude-sonnet-5-6',
  instructions: 'Help the customer with their orders.',
  vars: z.object({ email: z.email() }),
  forRun: () => ({ instructions: `Today is ${new Date().toDateString()}.` }),
  tools: {
    my_orders: defineTool({
      description: "List this customer's orders.",
      input: z.object({}),
      effect: 'read',
      run: (_, { vars, signal }) => findOrders(vars.email, signal),
    }),
    ask_customer: defineTool({
      description: 'Ask the customer a question.',
      input: z.object({ question: z.string() }),
      external: true,
    }),
  },
  hooks: {
    afterTool: ({ result }) => result.replace(/\b\d{16}\b/g, '[card number]'),
    onEnd: (report, { vars }) => console.log(vars.email, report.status),
  },
});
