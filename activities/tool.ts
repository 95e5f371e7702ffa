import { callFingerprint, type ToolCall } from '../src/core/fingerprint';
import type { Activities } from '../src/core/protocol';
import { errorResult, type ToolError, type ToolResult } from '../src/core/results';
import type { Agents } from './agents';
import { attempt, beating, refuseReset } from './attempt';
import type { Redact } from './secrets';
import { fromReturned, fromThrown, invalid } from './tool-results';
import type { Runnable } from './tools';

export function toolActivities(agents: Agents, redact: Redact): Pick<Activities, 'inspectCall' | 'runTool'> {
  async function prepare(
    agent: string,
    call: ToolCall,
  ): Promise<{ tool: Runnable; input: unknown } | { invalid: ToolError }> {
    const tool = agents.get(agent)?.tools.get(call.name);
    if (!tool) return { invalid: invalid(`The tool ${call.name} is no longer available.`) };
    try {
      return { tool, input: await tool.parse(call.input) };
    } catch (error) {
      return { invalid: invalid(new Error('Invalid arguments', { cause: error })) };
    }
  }

  return {
    inspectCall: ({ agent, call }) =>
      beating(async () => {
        const prepared = await prepare(agent, call);
        if ('invalid' in prepared) return prepared;
        const { tool, input } = prepared;
        // A predicate that throws must not wave a call through.
        const needsApproval = await Promise.resolve(input)
          .then(tool.needsApproval)
          .then(Boolean, () => true);
        return { fingerprint: callFingerprint({ name: call.name, input }), needsApproval };
      }),

    runTool: ({ checkpoint, agent, call, deed, timeoutMs, ...sizes }) => {
      refuseReset(checkpoint.runId);
      const caps = { ...sizes, redact };
      return attempt<{ result: ToolResult }>({
        deadlineMs: timeoutMs,
        interrupted: (fault) => ({ result: errorResult(fault) }),
        run: async (signal) => {
          const prepared = await prepare(agent, call);
          if ('invalid' in prepared) return { result: prepared.invalid };
          try {
            signal.throwIfAborted();
            const context = { signal, idempotencyKey: deed.idempotencyKey };
            return { result: fromReturned(await prepared.tool.run(prepared.input, context, call), caps) };
          } catch (error) {
            return { result: fromThrown(error, caps) };
          }
        },
      });
    },
  };
}
