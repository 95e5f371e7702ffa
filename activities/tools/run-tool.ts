import type { ToolContext } from '../../src/agent/define';
import type { Timed, ToolAttempt, ToolOutcome } from '../../src/core/run/protocol';
import { parsedFingerprint, type ToolCall } from '../../src/core/tools/calls';
import { errorResult, invalidCall, type ToolError, type ToolResult } from '../../src/core/tools/results';
import { withDeadline } from '../deadline';
import { currentRun, refuseReset, type Host } from '../host';
import { prepare, type Toolbox } from './find-tool';
import { fromReturned, fromThrown } from './results';

/** Stands between the runner and a tool. `proceed` runs the tool itself. */
export type AroundTool = (
  call: ToolCall & { run: string; agent: string },
  context: ToolContext,
  proceed: () => unknown,
) => unknown;

const NOT_AS_APPROVED: ToolError = {
  ...invalidCall('Not run: the arguments now parse to other values than those that were approved.'),
  advice: 'Give every argument explicitly, and ask again.',
};

export async function runTool(
  toolbox: Toolbox & { aroundTool?: AroundTool },
  request: ToolAttempt,
  host: Host,
): Promise<Timed<ToolOutcome>> {
  const {
    checkpoint,
    agent,
    call,
    deed: sideEffect,
    approved,
    mcp,
    timeoutMs,
    textBytes,
    imageBytes,
  } = request;
  const { redact, aroundTool = (_call, _context, proceed) => proceed() } = toolbox;
  refuseReset(host, checkpoint);
  let session: string | undefined;

  async function run(signal: AbortSignal): Promise<ToolResult> {
    const prepared = await prepare(
      toolbox,
      host,
      { ...request, context: checkpoint.context },
      (token) => (session = token),
    );
    if ('invalid' in prepared) return prepared.invalid;
    if (approved?.fingerprint && approved.fingerprint !== parsedFingerprint(call, prepared.input))
      return NOT_AS_APPROVED;
    // A default such as a random id would differ from the one that the person saw.
    const input = approved && !approved.fingerprint ? (approved.input ?? call.input) : prepared.input;
    const context = { signal, idempotencyKey: sideEffect.idempotencyKey };
    const caps = { textBytes, imageBytes, redact };
    try {
      signal.throwIfAborted();
      const proceed = () => prepared.tool.run(input, context, call);
      return fromReturned(
        await aroundTool({ ...call, input, agent, run: currentRun(host) }, context, proceed),
        caps,
      );
    } catch (error) {
      return fromThrown(error, caps, host.clock.now());
    }
  }

  const outcome = await withDeadline<ToolOutcome>(host, {
    deadlineMs: timeoutMs,
    run: async (signal) => ({ result: await run(signal) }),
    interrupted: ({ errorClass, message }) => ({
      result: errorResult({
        errorClass,
        message: mcp ? `The MCP server "${mcp.server}" gave no answer. ${message}` : message,
      }),
    }),
  });
  return { ...outcome, session };
}
