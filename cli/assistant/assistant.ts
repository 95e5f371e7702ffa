import { betaBashTool, betaGlobTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import type { Agent } from '../../src/agent/define';
import type { AgentFlags } from '../input/flags';
import { guardedFileTools } from './file-tools';
import { KnownSecrets } from './known-secrets';

/** These never show a credential file, so one that their arguments name is not in their results. */
const GUARDED = ['read', 'glob', 'grep', 'write', 'edit'];

/** The agent that `run` and `chat` use when they are given none. */
export function assistant(
  { model = 'claude-sonnet-5-6', allowWrite, allowShell, yes }: AgentFlags,
  workdir = process.cwd(),
): Agent {
  const secrets = new KnownSecrets(workdir);
  const { read, grep, write, edit } = guardedFileTools({ workdir }, secrets);
  const bash = betaBashTool({ workdir, env: KnownSecrets.shellEnvironment() });
  // A command may move a credential file before it prints it.
  const run: typeof bash.run = (input, context) => secrets.learn().then(() => bash.run(input, context));
  return {
    name: 'assistant',
    model,
    instructions:
      "You work in the user's current folder, through your tools. Look before you answer, and name the files that you rely on. " +
      'You are done when the task is answered, or when you can say what prevents that.',
    tools: {
      read: { ...read, effect: 'read' },
      glob: { ...betaGlobTool({ workdir }), effect: 'read' },
      grep: { ...grep, effect: 'read' },
      ...(allowWrite && { write: { ...write, effect: 'idempotent' }, edit }),
      // A function is asked at each call, so a resume is not bound by whether the run began with --yes.
      ...(allowShell && { bash: { ...bash, run, approval: () => !yes } }),
    },
    hooks: {
      // It sees every result and error, those of --mcp-config too, before any is cut or stored.
      async afterTool({ name, input, result }) {
        await secrets.learn();
        const given = GUARDED.includes(name) ? [] : Object.values((input ?? {}) as object).flat();
        return secrets.redact(result, given.filter((value) => typeof value === 'string').join(' '));
      },
    },
  };
}
