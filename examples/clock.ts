import { defineAgent, defineTool } from 'loopfuse';
import { z } from 'zod';

export default defineAgent({
  name: 'clock',
  model: 'claude-sonnet-5-6',
  instructions: 'Answer questions about the time. You are done when you have given it.',
  limits: { usd: 0.5, turns: 20 },
  tools: {
    local_time: defineTool({
      description: 'The time now in one IANA time zone.',
      input: z.object({ zone: z.string() }),
      effect: 'read',
      run: ({ zone }) => new Date().toLocaleString('en-GB', { timeZone: zone }),
    }),
  },
});
