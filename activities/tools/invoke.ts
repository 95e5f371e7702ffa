// Runs a tool's own code, and turns what comes of it into a result.
import { AsyncLocalStorage } from 'node:async_hooks';
import stringify from 'safe-stable-stringify';
import { isNoResults, type ToolContext } from '../../src/agent/define';
import type { Redact } from '../../src/agent/secrets';
import { causesOf } from '../../src/core/errors';
import type { ToolAttempt, ToolOutcome } from '../../src/core/run/protocol';
import { cut, sizeOf } from '../../src/core/text';
import type { ToolCall } from '../../src/core/tools/calls';
import type { Effect } from '../../src/core/tools/effects';
import type { ToolError, ToolResult } from '../../src/core/tools/results';
import type { File } from '../../src/history/files/files';
import type { Host } from '../host';
import type { Setup } from '../setups';
import type { Ready } from './find-tool';
import { eventFor, replacement, WITHHELD } from './hooks';
import { fromRejected, fromReturned, fromThrown, wholeText } from './results';
import { Settled } from './settled';

/** loopfuse's own `search_tools` and `read_result`. Without their options, a user's tool may have either name. */
export type BuiltIn = 'search' | 'page';

/** Stands between the runner and a tool. `proceed` runs the tool itself. `written` is `input` before it was parsed. */
export type AroundTool = (
  call: ToolCall & { run: string; agent: string; written: unknown; effect: Effect; builtIn?: BuiltIn },
  context: ToolContext,
  proceed: () => unknown,
) => unknown;

const PROGRESS_BYTES = 4096;

/** An error that the tool throws from a timer or a callback can end the call too. */
export function invoke(
  { agent, call, deed: sideEffect, textBytes, imageBytes, attachmentBytes: bytes }: ToolAttempt,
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
            { ...call, input, written: call.input, effect, agent, run: runId, builtIn },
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
