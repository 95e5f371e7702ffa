import stringify from 'safe-stable-stringify';
import type { Redact } from '../../src/agent/secrets';
import { within } from '../../src/clock';
import type { Inspected, Inspection, InspectRequest } from '../../src/core/run/protocol';
import { cut, formatDuration, sizeOf } from '../../src/core/text';
import { parsedFingerprint, type ToolCall } from '../../src/core/tools/calls';
import { asJson } from '../../src/core/tools/parsed';
import { invalidCall } from '../../src/core/tools/results';
import type { Host } from '../host';
import { prepare, type Toolbox } from './find-tool';
import { denial, deniedCall, eventFor } from './hooks';

/** Well inside the activity's own timeout, after which Temporal would start it again. */
const LONGEST_PARSE_MS = 270_000;
const LONGEST_PREDICATE_MS = 30_000;
/** How much larger than the model's arguments the parsed ones may be, and still travel with them. */
const GROWTH_BYTES = 4096;
const MAX_EXACT_BYTES = 256 * 1024;

/** Parses a call, and asks `beforeTool` and its predicate. All are the user's code, and may never settle. */
export async function inspectCall(
  toolbox: Toolbox,
  request: InspectRequest,
  host: Host,
): Promise<Inspection> {
  const { call, approval, hookLater, fork, timeoutMs = Infinity } = request;
  const { clock } = host;
  const started = clock.now();
  const parseMs = Math.min(timeoutMs, LONGEST_PARSE_MS);
  const prepared = await within(clock, parseMs, prepare(toolbox, host, request), () => ({
    invalid: invalidCall(
      `The arguments could not be checked within ${formatDuration(parseMs)}, so the tool did not run.`,
    ),
  }));
  if ('invalid' in prepared) return { ...prepared, elapsedMs: clock.now() - started };

  const { setup, tool, input } = prepared;
  const fingerprint = parsedFingerprint(call, input);
  const recorded = fork && (await toolbox.records.find(host, fork, call, fingerprint));
  const denied =
    (recorded ?? !hookLater) &&
    (await within(clock, parseMs, denial(setup, eventFor(setup, host, call, input)), () =>
      deniedCall(`the check before it did not finish within ${formatDuration(parseMs)}.`),
    ));
  if (denied) return { invalid: denied, elapsedMs: clock.now() - started };

  // A predicate that throws or hangs must not wave a call through.
  const asked = Promise.resolve()
    .then(() => tool.needsApproval(input, { vars: setup.vars }))
    .then(Boolean, () => true);
  const needsApproval = await within(clock, Math.min(timeoutMs, LONGEST_PREDICATE_MS), asked, () => true);
  return {
    fingerprint,
    recorded,
    needsApproval,
    shown: needsApproval || approval === 'always' ? shownFor(call, input, setup.redact) : undefined,
    elapsedMs: clock.now() - started,
  };
}

function shownFor(call: ToolCall, parsed: unknown, redact: Redact): Inspected['shown'] {
  const { json, complete, exact } = asJson(parsed);
  if (!complete || json === undefined) return { exact: false };
  if (stringify(json) === stringify(call.input)) return { exact };
  const text = JSON.stringify(json);
  const safe = cut(redact(text), sizeOf(JSON.stringify(call.input)) + GROWTH_BYTES);
  return safe === text
    ? { input: json, exact: exact && text.length <= MAX_EXACT_BYTES }
    : { input: safe, exact: false };
}
