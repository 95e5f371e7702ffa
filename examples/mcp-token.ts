import { readFile } from 'node:fs/promises';
import { defineAgent } from 'loopfuse';

export default defineAgent({
  name: 'sales',
  model: 'claude-sonnet-5-6',
  mcpServers: {
    crm: {
      url: 'https://mcp.example.com/mcp',
      authProvider: { token: async () => (await readFile('/run/secrets/crm-token', 'utf8')).trim() },
    },
  },
});
