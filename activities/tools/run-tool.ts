import type { ReadRequest } from '../../src/agent/read-result';
import {
  HEARTBEAT_SLACK_MS,
  type Timed,
  type ToolAttempt,
  type ToolOutcome,
} from '../../src/core/run/protocol';
import { parsedFingerprint } from '../../src/core/tools/calls';
import { READ_RESULT } from '../../src/core/tools/paging';
import { errorResult, invalidCall, type ToolError } from '../../src/core/tools/results';
import type { File } from '../../src/history/files/files';
import { withDeadline } from '../deadline';
import { keepFiles } from '../files';
import { refuseReset, type Host } from '../host';
import { prepare, type Ready, type Toolbox } from './find-tool';
import { denial, eventFor } from './hooks';
import { invoke, type AroundTool, type BuiltIn } from './invoke';

const NOT_AS_APPROVED: ToolError = {
  ...invalidCall('Not run: the arguments now parse to other values than those that were approved.'),
  advice: 'Give every argument explicitly, and ask again.',
};

/** Time for the other suspects to be told to wait, before this one can take the worker down. */
const HEAD_START_MS = 300;

/** Room for the most names that a search gives. A cut would lose tools. */
const SEARCH_RESULT_BYTES = 4096;

interface Options extends Toolbox {
  aroundTool?: AroundTool;
  /** The call that must run apart from other suspects, if one is running. */
  suspects: Set<Host>;
}

export async function runTool(
  options: Options,
  request: ToolAttempt,
  host: Host,
): Promise<Timed<ToolOutcome>> {
  refuseReset(host, request.checkpoint);
  if (!request.alone) return attempt(options, request, host);
  const { suspects } = options;
  if (suspects.size > 0) return { result: notBegun('Another call went first.'), crowded: true, elapsedMs: 0 };
  suspects.add(host);
  try {
    await host.idle(HEAD_START_MS);
    return await attempt(options, request, host);
  } finally {
    suspects.delete(host);
  }
}

const notBegun = (message: string) => errorResult({ errorClass: 'worker_lost', message }, 'harmless');

async function attempt(options: Options, request: ToolAttempt, host: Host): Promise<Timed<ToolOutcome>> {
  const { checkpoint, call, deed: sideEffect, approved, mcp, timeoutMs, pageBytes } = request;
  // Past this, Temporal would take the attempt for lost.
  const answerBy = host.clock.now() + timeoutMs + HEARTBEAT_SLACK_MS / 2;
  let session: string | undefined;
  let begun = false;
  /** A result that is to be paged is cut only once it has been stored. */
  let isWhole = false;
  let allowed: true | undefined;
  const files: File[] = [];

  async function run(signal: AbortSignal): Promise<ToolOutcome> {
    const prepared = await prepare(
      options,
      host,
      { ...request, context: checkpoint.context },
      (token) => (session = token),
    );
    if ('invalid' in prepared) return { result: prepared.invalid };
    if (approved?.fingerprint && approved.fingerprint !== parsedFingerprint(call, prepared.input))
      return { result: NOT_AS_APPROVED };
    // A default such as a random id would differ from the one that the person saw.
    const input = approved && !approved.fingerprint ? (approved.input ?? call.input) : prepared.input;
    const { setup } = prepared;
    if (setup.agent.hooks.beforeTool && !request.allowed) {
      const denied = await denial(setup, eventFor(setup, host, call, input));
      if (denied) return { result: denied };
      allowed = true;
    }
    // A worker that has stalled may hold a call that the run has long since given up.
    const wanted = sideEffect.effect === 'read' || (await host.stillWanted());
    if (!wanted || signal.aborted)
      return {
        result: notBegun('The call was not started: Temporal did not confirm that it was still wanted.'),
      };
    begun = true;
    return invokeByKind({ ...prepared, input, files }, signal);
  }

  async function invokeByKind(ready: Ready & { files: File[] }, signal: AbortSignal): Promise<ToolOutcome> {
    const within = (textBytes: number, builtIn?: BuiltIn, tool = ready.tool) =>
      invoke({ ...request, textBytes }, host, { ...ready, tool, builtIn }, signal, options.aroundTool);
    if (pageBytes !== undefined && call.name === READ_RESULT) {
      const read = (input: unknown) => options.copies.read(host, input as ReadRequest, pageBytes);
      return within(request.textBytes, 'page', { ...ready.tool, run: read });
    }
    if (ready.tool.toolsNamedIn) {
      const { result, stack } = await within(Math.max(request.textBytes, SEARCH_RESULT_BYTES), 'search');
      if (result.status !== 'ok') return { result, stack };
      return { result: { ...result, found: ready.tool.toolsNamedIn(result.text) } };
    }
    isWhole = pageBytes !== undefined;
    return within(isWhole ? Infinity : request.textBytes);
  }

  const outcome = await withDeadline<ToolOutcome>(host, {
    deadlineMs: timeoutMs,
    dropsLate: true,
    run,
    interrupted({ errorClass, message }) {
      const said = mcp && begun ? `The MCP server "${mcp.server}" gave no answer. ${message}` : message;
      return { result: errorResult({ errorClass, message: said }, begun ? undefined : 'harmless') };
    },
  });
  const given = await keepFiles(host, outcome.result, files);
  const result = isWhole
    ? await options.copies.keep(host, given, request, answerBy - host.clock.now())
    : given;
  return { ...outcome, result, session, allowed };
}
