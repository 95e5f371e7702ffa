import { defineAgent, defineTool } from 'loopfuse';
import { z } from 'zod';

export default defineAgent({
  name: 'clock',
  model: 'claude-sonnet-5-6',
  tools: {
    local_time: defineTool({
      description: 'The time now in one IANA time zone.',
      input: z.object({ zone: z.string() }),
      effect: 'read',
      run: ({ zone }) => new Date().toLocaleString('en-GB', { timeZone: zone }),
    }),
  },
});
