import {
  betaEditTool,
  betaGlobTool,
  betaGrepTool,
  betaReadTool,
  betaWriteTool,
} from '@anthropic-ai/sdk/tools/agent-toolset/node';
import type { Agent } from '../src/agent/define';
import { withoutCredentials } from '../src/environment';
import type { AgentFlags } from './flags';
import { shellsByRun } from './shell';

/** The agent that `run` and `chat` use when they are given none. */
export function assistant({ model = 'claude-sonnet-5-6', allowWrite, allowShell, yes }: AgentFlags): Agent {
  const folder = { workdir: process.cwd() };
  const shellOf = shellsByRun({ ...folder, env: withoutCredentials() });
  return {
    name: 'assistant',
    model,
    instructions:
      "You work in the user's current folder, through your tools. Look before you answer, and name the files that you rely on. " +
      'You are done when the task is answered, or when you can say what prevents that.',
    tools: {
      read: { ...betaReadTool(folder), effect: 'read' },
      glob: { ...betaGlobTool(folder), effect: 'read' },
      grep: { ...betaGrepTool(folder), effect: 'read' },
      ...(allowWrite && {
        write: { ...betaWriteTool(folder), effect: 'idempotent' },
        edit: betaEditTool(folder),
      }),
    },
    ...(allowShell && {
      // A function is asked at each call, so a resume is not bound by whether the run began with --yes.
      forRun: ({ runId }) => ({ tools: { bash: { ...shellOf(runId), approval: () => !yes } } }),
    }),
  };
}
