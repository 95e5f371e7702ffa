// An agent's hooks before and after a tool. They guard something, so one that fails lets nothing through.
import type { ToolEvent } from '../../src/agent/hooks';
import { messageOf } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';
import { cut } from '../../src/core/text';
import type { ToolCall } from '../../src/core/tools/calls';
import type { ToolError, ToolResult } from '../../src/core/tools/results';
import { currentRun, type Host } from '../host';
import type { Setup } from '../setups';

export const eventFor = ({ vars }: Setup, host: Host, call: ToolCall, input: unknown): ToolEvent => ({
  name: call.name,
  input,
  vars,
  runId: currentRun(host),
  callId: call.id,
});

export const deniedCall = (why: string): ToolError => ({
  status: 'error',
  errorClass: 'permission',
  text: `Not run: ${why}`,
  advice: 'Do not make the same call again. Go on another way, or explain.',
  outcome: 'refused',
  code: 'hook',
});

/** The result that a call gets instead, if `beforeTool` refuses it. */
export async function denial({ agent, redact }: Setup, event: ToolEvent): Promise<ToolError | undefined> {
  let why;
  try {
    const said: unknown = await agent.hooks.beforeTool?.(event);
    // A bare reason was meant as a denial too.
    const deny = isRecord(said) ? said.deny : typeof said === 'string' && said !== '' && said;
    if (deny === undefined || deny === null || deny === false) return undefined;
    why = (typeof deny === 'string' && deny) || 'this call is not allowed.';
  } catch (error) {
    why = `the check before it failed (${messageOf(error)}).`;
  }
  return deniedCall(cut(redact(why), 2000));
}

/** It does not say what the hook threw, which may quote the result. */
export const WITHHELD: ToolError = {
  status: 'error',
  errorClass: 'permission',
  text: 'The tool ran, but its result is withheld, because the afterTool hook failed.',
  advice: 'Do not repeat the call. Go on without its result, or say what is blocked.',
};

/** What `afterTool` puts in the place of a result: nothing if it leaves the result as it is. It may throw. */
export async function replacement(
  { agent, redact }: Setup,
  event: ToolEvent,
  status: ToolResult['status'],
  text: () => string,
): Promise<unknown> {
  if (!agent.hooks.afterTool) return undefined;
  const result = redact(text());
  const given = await agent.hooks.afterTool({ ...event, result, isError: status === 'error' });
  return given === result ? undefined : given;
}
