import { AsyncLocalStorage } from 'node:async_hooks';
import stringify from 'safe-stable-stringify';
import { isNoResults, type ToolContext } from '../../src/agent/define';
import type { ReadRequest } from '../../src/agent/read-result';
import type { Redact } from '../../src/agent/secrets';
import { causesOf } from '../../src/core/errors';
import {
  HEARTBEAT_SLACK_MS,
  type Timed,
  type ToolAttempt,
  type ToolOutcome,
} from '../../src/core/run/protocol';
import { cut, sizeOf } from '../../src/core/text';
import type { ToolCall } from '../../src/core/tools/calls';
import type { Effect } from '../../src/core/tools/effects';
import { READ_RESULT } from '../../src/core/tools/paging';
import { errorResult, invalidCall, type ToolError, type ToolResult } from '../../src/core/tools/results';
import type { File } from '../../src/history/files/files';
import { withDeadline } from '../attempts';
import { keepFiles } from '../files';
import { refuseReset, type Host } from '../host';
import type { OnSession } from '../mcp/tools';
import type { Setup } from '../setups';
import { callInWorkspace, type Bind } from '../workspace/call';
import { asApproved } from './as-approved';
import { prepare, type Ready, type Toolbox } from './find-tool';
import { denial, eventFor, replacement, WITHHELD } from './hooks';
import { fromRejected, fromReturned, fromThrown, Settled, wholeText } from './results';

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
  if (!request.alone) return inItsPlace(options, request, host);
  const { suspects } = options;
  if (suspects.size > 0) return { result: notBegun('Another call went first.'), crowded: true, elapsedMs: 0 };
  suspects.add(host);
  try {
    await host.idle(HEAD_START_MS);
    return await inItsPlace(options, request, host);
  } finally {
    suspects.delete(host);
  }
}

const notBegun = (message: string) => errorResult({ errorClass: 'worker_lost', message }, 'harmless');

/** A workspace is restored before the tool's time begins, and committed after it ends. */
async function inItsPlace(options: Options, request: ToolAttempt, host: Host): Promise<Timed<ToolOutcome>> {
  const agent = request.workspace && options.agents.get(request.agent);
  const setup = agent && (await options.setups.of(agent, host, request.scope).catch(() => undefined));
  const run = (bind?: Bind) => attempt(options, request, host, bind);
  return setup ? callInWorkspace(options.workspaces, setup, request, host, run) : run();
}

async function attempt(
  options: Options,
  request: ToolAttempt,
  host: Host,
  bind?: Bind,
): Promise<Timed<ToolOutcome>> {
  const { checkpoint, call, deed: sideEffect, approved, mcp, timeoutMs, pageBytes } = request;
  // Past this, Temporal would take the attempt for lost.
  const answerBy = host.clock.now() + timeoutMs + HEARTBEAT_SLACK_MS / 2;
  let served: Parameters<OnSession>[0] = {};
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
      (use) => (served = use),
    );
    if ('invalid' in prepared) return { result: prepared.invalid };
    const fitting = approved ? await asApproved(options, request, approved, prepared, host) : prepared;
    if (!fitting) return { result: NOT_AS_APPROVED };
    const { input } = fitting;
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
    return invokeByKind({ ...prepared, tool: bind?.(prepared.tool) ?? prepared.tool, input, files }, signal);
  }

  async function invokeByKind(ready: Ready & { files: File[] }, signal: AbortSignal): Promise<ToolOutcome> {
    const within = (textBytes: number, builtIn?: BuiltIn, tool = ready.tool) =>
      invoke({ ...request, textBytes }, host, { ...ready, tool, builtIn }, signal, options.aroundTool);
    if (pageBytes !== undefined && call.name === READ_RESULT) {
      const read = (input: unknown) => options.copies.read(host, input as ReadRequest, pageBytes);
      return within(request.textBytes, 'page', { ...ready.tool, run: read });
    }
    if (ready.tool.skillBytes) return within(ready.tool.skillBytes, 'skill');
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
  return { ...outcome, result, ...served, allowed };
}

// Runs a tool's own code, and turns what comes of it into a result.

/** loopfuse's own `search_tools`, `read_result` and `skill`. Without their options, a user's tool may have such a name. */
export type BuiltIn = 'search' | 'page' | 'skill';

/** Stands between the runner and a tool. `proceed` runs the tool itself. `written` is `input` before it was parsed. */
export type AroundTool = (
  call: ToolCall & { run: string; agent: string; written: unknown; effect: Effect; builtIn?: BuiltIn } & Pick<
      ToolAttempt,
      'workspace'
    >,
  context: ToolContext,
  proceed: () => unknown,
) => unknown;

const PROGRESS_BYTES = 4096;

/** An error that the tool throws from a timer or a callback can end the call too. */
export function invoke(
  { agent, call, deed: sideEffect, textBytes, imageBytes, attachmentBytes: bytes, workspace }: ToolAttempt,
  host: Host,
  { setup, tool, input, files, builtIn }: Ready & { files: File[]; builtIn?: BuiltIn },
  signal: AbortSignal,
  aroundTool: AroundTool = (_call, _context, proceed) => proceed(),
): Promise<ToolOutcome> {
  const { redact, vars } = setup;
  const event = eventFor(setup, host, call, input);
  const { runId, callId } = event;
  const stop = new AbortController();
  signal.addEventListener('abort', () => stop.abort(signal.reason));
  const { idempotencyKey, effect } = sideEffect;
  const context = {
    signal: stop.signal,
    idempotencyKey,
    vars,
    runId,
    callId,
    progress: reporter(setup, host),
  };
  // The hook sees the whole text, so that a cut cannot hide half of what it looks for.
  const uncut = { textBytes: setup.agent.hooks.afterTool ? Infinity : textBytes, redact };

  async function returned(value: unknown): Promise<ToolResult> {
    const attachments = bytes === undefined ? undefined : { bytes, files };
    const caps = { textBytes, imageBytes, attachments, redact };
    if (value instanceof Settled)
      return value.error
        ? { ...value.error, text: cut(value.error.text, textBytes) }
        : fromReturned(value.value, caps);
    const status = isNoResults(value) ? 'no_results' : 'ok';
    const given = await replacement(setup, event, status, () => wholeText(value));
    return fromReturned(given === undefined ? value : given, caps);
  }

  async function threw(error: ToolError): Promise<ToolResult> {
    const given = await replacement(setup, event, 'error', () => error.text);
    const text = given === undefined ? error.text : redact(wholeText(given));
    return { ...error, text: cut(text, textBytes) };
  }

  return new Promise<ToolOutcome>((resolve) => {
    let ended = false;
    function end(shape: () => Promise<ToolResult>, thrown?: unknown): boolean {
      if (ended || signal.aborted) return false;
      ended = true;
      const result = shape().catch(() => WITHHELD);
      resolve(result.then((result) => ({ result, stack: framesOf(thrown, redact) })));
      return true;
    }
    function fail(error: unknown): boolean {
      // The rest of the tool's work may go on.
      const outcome = sideEffect.effect === 'read' ? undefined : 'unsure';
      const ends = end(() => threw({ ...fromThrown(error, uncut, host.clock.now()), outcome }), error);
      if (ends) stop.abort(error);
      return ends;
    }
    callScope
      .run(
        { run: runId, tool: call.name, redact, fail },
        async () =>
          await aroundTool(
            { ...call, input, written: call.input, effect, agent, run: runId, builtIn, workspace },
            context,
            () => tool.run(input, context, call),
          ),
      )
      .then(
        (value) => end(() => returned(value)),
        (error) => end(() => fromRejected(error, uncut, host.clock.now()).then(threw), error),
      );
  });
}

/** Progress rides on heartbeats, so it costs no history, and only the latest is sure to be seen. */
function reporter({ redact }: Setup, host: Host): ToolContext['progress'] {
  let count = 0;
  return (given) => {
    const json = stringify(given) ?? 'null';
    const safe = redact(json);
    const isWhole = safe === json && sizeOf(json) <= PROGRESS_BYTES;
    const value: unknown = isWhole
      ? JSON.parse(json)
      : cut(typeof given === 'string' ? redact(given) : safe, PROGRESS_BYTES);
    const progress = { count: ++count, value };
    host.heartbeatWith(() => ({ progress }));
    host.showLive();
  };
}

/** The tool call that the running code was started by, through however many timers and callbacks. */
export interface CallScope {
  run: string;
  tool: string;
  redact: Redact;
  /** Fails the call with this error. False if the call has ended. */
  fail(error: unknown): boolean;
}

export const callScope = new AsyncLocalStorage<CallScope>();

const STACK_BYTES = 4096;

/** Where an error and its causes were thrown. Their messages are left out: the result has what may be kept of those. */
export function framesOf(error: unknown, redact: Redact): string | undefined {
  try {
    const stacks = causesOf(error).flatMap(({ stack, message }: { stack?: unknown; message?: unknown }) => {
      if (typeof stack !== 'string') return [];
      // A message may itself quote a stack, or anything that looks like one.
      const frames = stack.replace(String(message), '').match(/(?<=^\s+)at .*/gm);
      return frames?.join('\n') ?? [];
    });
    return cut(redact(stacks.join('\ncaused by an error\n')), STACK_BYTES) || undefined;
  } catch {
    // Whatever was thrown may throw when it is read.
    return undefined;
  }
}
