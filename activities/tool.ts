import type Anthropic from '@anthropic-ai/sdk';
import type { ContextRef } from '../src/core/context';
import { messageOf } from '../src/core/errors';
import { callFingerprint } from '../src/core/fingerprint';
import type { Activities, ToolOutcome, ToolTarget } from '../src/core/protocol';
import { errorResult, type ToolError } from '../src/core/results';
import type { Agents } from './agents';
import { attempt, beating, currentRun, refuseReset } from './attempt';
import type { Contexts } from './contexts';
import type { Sessions } from './mcp/sessions';
import { mcpTool } from './mcp/tools';
import type { Redact } from './secrets';
import { fromReturned, fromThrown, invalid } from './tool-results';
import type { Callable } from './tools';

interface Options {
  agents: Agents;
  contexts: Contexts;
  sessions: Sessions;
  redact: Redact;
}

export function toolActivities({
  agents,
  contexts,
  sessions,
  redact,
}: Options): Pick<Activities, 'inspectCall' | 'runTool'> {
  async function find(
    { agent, call, mcp }: ToolTarget,
    context: ContextRef,
    used: (token: string) => void,
  ): Promise<Callable | undefined> {
    if (!mcp) return agents.get(agent)?.tools.get(call.name);
    const server = agents.get(agent)?.mcpServers.get(mcp.server);
    const { tools = [] } = (await contexts.load(context)).prompt;
    const definition = tools.find(
      (tool): tool is Anthropic.Tool => 'input_schema' in tool && tool.name === call.name,
    );
    return server && definition && mcpTool(sessions, currentRun(), server, mcp, definition, used);
  }

  async function prepare(
    target: ToolTarget,
    context: ContextRef,
    used: (token: string) => void = () => {},
  ): Promise<{ tool: Callable; input: unknown } | { invalid: ToolError }> {
    const tool = await find(target, context, used);
    if (!tool) return { invalid: invalid(`The tool ${target.call.name} is no longer available.`) };
    try {
      return { tool, input: await tool.parse(target.call.input) };
    } catch (error) {
      return { invalid: invalid(redact(`Invalid arguments: ${messageOf(error)}`)) };
    }
  }

  return {
    inspectCall: (target) =>
      beating(async () => {
        const prepared = await prepare(target, target.context);
        if ('invalid' in prepared) return prepared;
        const { tool, input } = prepared;
        // A predicate that throws must not wave a call through.
        const needsApproval = await Promise.resolve(input)
          .then(tool.needsApproval)
          .then(Boolean, () => true);
        return { fingerprint: callFingerprint({ name: target.call.name, input }), needsApproval };
      }),

    runTool: async (request) => {
      const { checkpoint, call, deed, mcp, timeoutMs, textBytes, imageBytes } = request;
      refuseReset(checkpoint);
      let session: string | undefined;
      const outcome = await attempt<ToolOutcome>({
        deadlineMs: timeoutMs,
        interrupted: ({ errorClass, message }) => ({
          result: errorResult({
            errorClass,
            message: mcp ? `The MCP server "${mcp.server}" gave no answer. ${message}` : message,
          }),
        }),
        run: async (signal) => {
          const prepared = await prepare(request, checkpoint.context, (token) => (session = token));
          if ('invalid' in prepared) return { result: prepared.invalid };
          const { tool, input } = prepared;
          const caps = {
            textBytes,
            imageBytes,
            redact,
          };
          try {
            signal.throwIfAborted();
            return {
              result: fromReturned(
                await tool.run(input, { signal, idempotencyKey: deed.idempotencyKey }, call),
                caps,
              ),
            };
          } catch (error) {
            return { result: fromThrown(error, caps) };
          }
        },
      });
      return { ...outcome, session };
    },
  };
}
