import { within } from '../../src/clock';
import type { ScreenRequest } from '../../src/core/run/protocol';
import { cut } from '../../src/core/text';
import type { ToolResult } from '../../src/core/tools/results';
import type { Host } from '../host';
import { prepare, type Toolbox } from './find-tool';
import { eventFor, replacement, WITHHELD } from './hooks';
import { wholeText } from './results';

const LONGEST_HOOK_MS = 60_000;

/** Shows `afterTool` the result of a subagent or of an external tool, and stores what is to be paged. */
export async function screenResult(
  toolbox: Toolbox,
  request: ScreenRequest,
  host: Host,
): Promise<ToolResult> {
  const { pageBytes, onlyStore } = request;
  if (pageBytes === undefined) return afterHook(toolbox, request, host);
  const whole = onlyStore
    ? request.result
    : await afterHook(toolbox, { ...request, textBytes: Infinity }, host);
  const redact = await within(
    host.clock,
    LONGEST_HOOK_MS,
    redactorFor(toolbox, request, host),
    () => toolbox.redact,
  );
  return toolbox.copies.keep(host, { ...whole, text: redact(whole.text) }, request);
}

/** An answer is not lost because `forRun` fails just now. */
async function redactorFor({ agents, setups, redact }: Toolbox, { agent, scope }: ScreenRequest, host: Host) {
  const compiled = agents.get(agent);
  const setup = compiled && (await setups.of(compiled, host, scope).catch(() => undefined));
  return setup?.redact ?? redact;
}

function afterHook(toolbox: Toolbox, request: ScreenRequest, host: Host): Promise<ToolResult> {
  const { call, result, textBytes } = request;
  async function screened(): Promise<ToolResult> {
    const prepared = await prepare(toolbox, host, request);
    if ('invalid' in prepared) return WITHHELD;
    const { setup, input } = prepared;
    const given = await replacement(
      setup,
      eventFor(setup, host, call, input),
      result.status,
      () => result.text,
    );
    if (given === undefined) return result;
    return { ...result, text: cut(setup.redact(wholeText(given)), textBytes).trim() || '(no output)' };
  }
  return within(
    host.clock,
    LONGEST_HOOK_MS,
    screened().catch(() => WITHHELD),
    () => WITHHELD,
  );
}
