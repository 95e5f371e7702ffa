import { betaBashTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { callScope } from '../activities/tools/call-scope';

type BashTool = ReturnType<typeof betaBashTool>;

/** The SDK's tool has one shell, in which a run would find the folder and the variables that another had left. */
export function shellForEachRun(options: Parameters<typeof betaBashTool>[0]): BashTool {
  const shells = new Map<string | undefined, BashTool>();
  return {
    ...betaBashTool(options),
    run(input, context) {
      const run = callScope.getStore()?.run;
      const shell = shells.get(run) ?? betaBashTool(options);
      shells.set(run, shell);
      return shell.run(input, context);
    },
    async close() {
      const open = [...shells.values()];
      shells.clear();
      await Promise.all(open.map(async (shell) => shell.close?.()));
    },
  };
}
