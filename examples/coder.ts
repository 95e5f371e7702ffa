// Mends a failing test in the current folder: loopfuse run "Make the tests pass" --agent coder.ts
// The tests that it runs are code that it can edit, so give it a folder and an account that you can spare.
import { execFile } from 'node:child_process';
import { realpath } from 'node:fs/promises';
import { basename } from 'node:path';
import { betaEditTool, betaGlobTool, betaReadTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { defineAgent, defineTool } from 'loopfuse';
import { z } from 'zod';

const folder = { workdir: process.cwd() };
const CREDENTIALS = /^\.env(?!\.example$)|^\.(npmrc|netrc)$|\.(env|pem|key)$/i;

export default defineAgent({
  name: 'coder',
  model: 'claude-sonnet-5-6',
  instructions: 'Mend the code, not the tests. You are done when run_tests passes; then say what was wrong.',
  limits: { usd: 2, turns: 40 },
  hooks: {
    // What a tool reads goes to the model, and stays in the run's history.
    async beforeTool({ input: { file_path: path = '.' } }) {
      const target = await realpath(path).catch(() => path);
      if ([path, target].some((name) => CREDENTIALS.test(basename(name))))
        return { deny: 'that file holds credentials.' };
    },
  },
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
