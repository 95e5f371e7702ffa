// A cheap model answers most tasks, a check says whether it has, and a dear one takes the rest.
import { defineAgent } from 'loopfuse';
import { z } from 'zod';

export default defineAgent({
  name: 'invoices',
  model: 'claude-haiku-5-5',
  instructions: 'List the amounts on the invoice, in cents, and its total.',
  output: z.object({ amounts: z.array(z.int()), total: z.int() }),
  done: ({ output: { amounts, total } }) =>
    amounts.reduce((sum, each) => sum + each, 0) === total || 'The amounts do not add up to the total.',
  escalate: { model: 'claude-opus-5-6', effort: 'high' },
});
