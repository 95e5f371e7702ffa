import type { CompiledAgent } from '../src/agent/compile-agent';
import { compileRun, type RunParts } from '../src/agent/compile-run';
import type { OwnTool } from '../src/agent/compile-tool';
import { redactor, type Redact } from '../src/agent/secrets';
import { thawVars } from '../src/agent/vars';
import { LONGEST_TIMER_MS, within } from '../src/clock';
import type { Scope } from '../src/core/run/vars';
import { formatDuration } from '../src/core/text';
import { currentRun, type Host } from './host';
import { SetupFailed } from './refusals';

/** An agent as one run has it. */
export interface Setup extends RunParts {
  agent: CompiledAgent;
  vars: unknown;
  /** Also removes the secrets that `forRun` gave. */
  redact: Redact;
}

interface Kept {
  /** Whose they are, and for which message. */
  owner: string;
  message: number;
  parts: Promise<RunParts>;
  idle?: NodeJS.Timeout;
}

const LONGEST_FOR_RUN_MS = 60_000;
/** A run may have moved to another worker, which this one is never told. */
const IDLE_MS = 3_600_000;

/** What `forRun` has made for the runs that this worker serves. */
export class Setups {
  private readonly byRun = new Map<string, Kept>();

  constructor(private readonly redact: Redact) {}

  async of(agent: CompiledAgent, host: Host, scope: Scope = {}): Promise<Setup> {
    const vars = await thawVars(agent.vars, scope.vars);
    const { tools, mcpServers } = agent;
    if (!agent.forRun) return { agent, vars, instructions: '', tools, mcpServers, redact: this.redact };
    const own = await this.partsOf(agent, host, scope, vars);
    const servers = [...own.mcpServers.values()];
    const redactOwn = redactor(
      servers.flatMap(({ secrets }) => secrets),
      servers.map(({ tokens }) => tokens),
    );
    return {
      agent,
      vars,
      instructions: own.instructions,
      tools: new Map([...tools, ...own.tools]),
      mcpServers: new Map([...mcpServers, ...own.mcpServers]),
      redact: (text) => this.redact(redactOwn(text)),
    };
  }

  /** Closes the tools of one run, or of all. */
  async close(run?: string): Promise<void> {
    const runs = run === undefined ? [...this.byRun.keys()] : [run];
    await Promise.all(
      runs.map(async (id) => {
        const kept = this.byRun.get(id);
        this.byRun.delete(id);
        clearTimeout(kept?.idle);
        await closeTools(await kept?.parts.catch(() => undefined));
      }),
    );
  }

  private async partsOf(agent: CompiledAgent, host: Host, scope: Scope, vars: unknown): Promise<RunParts> {
    const run = currentRun(host);
    // One worker may serve two namespaces, and an id may be used again once Temporal has forgotten it.
    const owner = JSON.stringify([host.store.namespace, agent.name, scope.vars]);
    const { message = 1 } = scope;
    const before = this.byRun.get(run);
    let kept = before;
    if (kept?.owner !== owner || kept.message !== message) {
      clearTimeout(before?.idle);
      kept = { owner, message, parts: make(agent, host, vars, before?.parts, before?.owner === owner) };
      this.byRun.set(run, kept);
    }
    try {
      const parts = await kept.parts;
      const longestCallMs = Math.max(0, ...[...parts.tools.values()].map(({ rules }) => rules.timeoutMs));
      clearTimeout(kept.idle);
      if (this.byRun.get(run) === kept)
        kept.idle = setTimeout(
          () => void this.close(run),
          Math.min(IDLE_MS + longestCallMs, LONGEST_TIMER_MS),
        ).unref();
      return parts;
    } catch (error) {
      if (this.byRun.get(run) === kept) this.byRun.delete(run);
      throw error;
    }
  }
}

async function make(
  agent: CompiledAgent,
  host: Host,
  vars: unknown,
  earlier: Promise<RunParts> | undefined,
  isSameOwner: boolean,
): Promise<RunParts> {
  const before = await earlier?.catch(() => undefined);
  let parts;
  try {
    const made = Promise.resolve().then(() => agent.forRun!({ vars, runId: currentRun(host) }));
    const given = await within(host.clock, LONGEST_FOR_RUN_MS, made, () => {
      throw new Error(`It did not finish within ${formatDuration(LONGEST_FOR_RUN_MS)}.`);
    }).catch((cause: unknown) => {
      throw new SetupFailed(`The forRun of "${agent.name}" failed`, { cause });
    });
    return (parts = compileRun(agent, given, isSameOwner ? before : undefined));
  } finally {
    void closeTools(before, parts);
  }
}

const closersOf = (parts?: RunParts) =>
  new Set<OwnTool['close']>([...(parts?.tools.values() ?? [])].map(({ close }) => close));

/** A tool that `forRun` has given again stays open. */
async function closeTools(parts?: RunParts, kept?: RunParts): Promise<void> {
  const stay = closersOf(kept);
  await Promise.allSettled(
    [...closersOf(parts)].flatMap((close) => (stay.has(close) ? [] : Promise.resolve().then(close))),
  );
}
