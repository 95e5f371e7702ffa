import { betaBashTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';

type BashTool = ReturnType<typeof betaBashTool>;

/** Gives each run a shell of its own. `forRun` asks again at each message, and gets the same one until it is closed. */
export function shellsByRun(options: Parameters<typeof betaBashTool>[0]): (runId: string) => BashTool {
  const open = new Map<string, BashTool>();
  function start(runId: string): BashTool {
    const shell = betaBashTool(options);
    const close = () => {
      open.delete(runId);
      return shell.close?.();
    };
    open.set(runId, { ...shell, close });
    return open.get(runId)!;
  }
  return (runId) => open.get(runId) ?? start(runId);
}
