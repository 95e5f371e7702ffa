// Answers a question from the documents in the current folder, with one reader for each part of it.
import { betaGlobTool, betaGrepTool, betaReadTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { defineAgent } from 'loopfuse';
import { z } from 'zod';

const folder = { workdir: process.cwd() };

const reader = defineAgent({
  name: 'reader',
  description: 'Answers one narrow question from the documents.',
  model: 'claude-haiku-5-5',
  instructions: 'You are done when you can quote the answer, or have looked and found none.',
  limits: { usd: 0.1, turns: 15 },
  output: z.object({ finding: z.string(), file: z.string() }),
  tools: {
    grep: { ...betaGrepTool(folder), effect: 'read' },
    read: { ...betaReadTool(folder), effect: 'read' },
  },
});

export default defineAgent({
  name: 'researcher',
  model: 'claude-sonnet-5-6',
  instructions: 'Split the question, ask readers in parallel, and join their findings. Name your sources.',
  limits: { usd: 1 },
  wrapUp: true,
  tools: { glob: { ...betaGlobTool(folder), effect: 'read' } },
  subagents: [reader],
});
