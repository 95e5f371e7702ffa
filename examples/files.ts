import { defineAgent } from 'loopfuse';

export default defineAgent({
  name: 'files',
  model: 'claude-sonnet-5-6',
  mcpServers: {
    notes: {
      command: 'npx',
      args: ['-y', '@modelcontextprotocol/server-filesystem', '${NOTES:-.}'],
      tools: ['list_directory', 'read_text_file', 'write_file'],
      approval: ['write_file'],
    },
  },
});
