// Mends a failing test in the current folder: loopfuse run "Make the tests pass" --agent coder.ts
// The tests that it runs are code that it can edit, so give it a folder and an account that you can spare.
import { execFile } from 'node:child_process';
import { betaEditTool, betaGlobTool, betaReadTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { defineAgent, defineTool } from 'loopfuse';
import { z } from 'zod';

const folder = { workdir: process.cwd() };

export default defineAgent({
  name: 'coder',
  model: 'claude-sonnet-5-6',
  instructions: 'Mend the code, not the tests. You are done when run_tests passes; then say what was wrong.',
  limits: { usd: 2, turns: 40 },
  tools: {
    glob: { ...betaGlobTool(folder), effect: 'read' },
    read: { ...betaReadTool(folder), effect: 'read' },
    edit: betaEditTool(folder),
    run_tests: defineTool({
      description: "Run the project's tests.",
      input: z.object({}),
      effect: 'idempotent',
      timeout: '2m',
      run: (_, { signal }) =>
        new Promise((resolve) => {
          const options = { signal, env: { PATH: process.env.PATH } };
          execFile(process.execPath, ['--test'], options, (error, output) =>
            resolve({ passed: !error, output }),
          );
        }),
    }),
  },
});
