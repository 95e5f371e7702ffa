import type { Agents } from '../src/agent/compile-agent';
import type { Redact } from '../src/agent/secrets';
import { thawVars } from '../src/agent/vars';
import { within } from '../src/clock';
import { messageOf, stackless } from '../src/core/errors';
import type { Notice, OutputOf } from '../src/core/run/protocol';
import { cut, formatDuration } from '../src/core/text';
import type { Host } from './host';

/** A run waits for its hooks before it closes. */
const LONGEST_HOOK_MS = 30_000;

/** Calls `onWaiting` or `onEnd`. One that hangs has had its notice, so only one that throws is tried again. */
export function runHook(
  agents: Agents,
  redact: Redact,
  { agent: name, hook, report, vars }: Notice,
  host: Host,
) {
  async function call(): Promise<OutputOf<'runHook'>> {
    const agent = agents.get(name);
    if (!agent) return { problem: `was not called, since this worker does not have the agent "${name}"` };
    try {
      await agent.hooks[hook]?.(report, { vars: await thawVars(agent.vars, vars) });
      return {};
    } catch (error) {
      throw stackless(new Error(cut(redact(messageOf(error)), 2000)));
    }
  }
  return within(host.clock, LONGEST_HOOK_MS, call(), () => ({
    problem: `did not finish within ${formatDuration(LONGEST_HOOK_MS)}`,
  }));
}
