import type { Agents, CompiledAgent } from '../src/agent/compile-agent';
import { compileRun, type RunParts } from '../src/agent/compile-run';
import type { Callable, OwnTool } from '../src/agent/compile-tool';
import { secretsOfEnvironment } from '../src/agent/find-secrets';
import { redactor, type Redact } from '../src/agent/secrets';
import { mountOf } from '../src/agent/skills/mounts';
import { skillTool } from '../src/agent/skills/tool';
import { thawVars } from '../src/agent/vars';
import type { WorkspaceSettings } from '../src/agent/workspace';
import { LONGEST_TIMER_MS, within } from '../src/clock';
import type { Lender, Scope } from '../src/core/run/vars';
import { formatDuration } from '../src/core/text';
import { currentRun, runKey, type Host } from './host';
import { SetupFailed } from './refusals';
import { Shells } from './tools/shells';
import { secretsOfWorkspace, workspaceTools } from './workspace/offer';

/** An agent as one run has it. */
export interface Setup extends RunParts {
  agent: CompiledAgent;
  vars: unknown;
  workspace?: WorkspaceSettings;
  /** Any `workspace` is that of a run above it. */
  borrowsFiles: boolean;
  /** Also removes the secrets that `forRun` gave and, where there is a shell, those of the environment. */
  redact: Redact;
  /** One of `tools`, to be called by this run alone. */
  callable(name: string): Callable | undefined;
}

interface Kept {
  /** What they were made for. */
  owner: string;
  message: number;
  parts: Promise<RunParts>;
  idle?: NodeJS.Timeout;
}

const LONGEST_FOR_RUN_MS = 60_000;
/** A run may have moved to another worker, which this one is never told. */
const IDLE_MS = 3_600_000;

const NO_PARTS: RunParts = { instructions: '', tools: new Map(), mcpServers: new Map() };

/** What this worker holds for the runs that it serves: what `forRun` has made, and their shells. */
export class Setups {
  private readonly byRun = new Map<string, Kept>();
  private readonly shells = new Shells(IDLE_MS);

  constructor(
    private readonly agents: Agents,
    private readonly redact: Redact,
  ) {}

  async of(agent: CompiledAgent, host: Host, scope: Scope = {}): Promise<Setup> {
    const run = runKey(host);
    this.shells.heardOf(run);
    const vars = await thawVars(agent.vars, scope.vars);
    const own = agent.forRun ? await this.partsOf(agent, host, scope, vars) : NO_PARTS;
    const ownWorkspace = own.workspace ?? agent.workspace;
    const workspace = (ownWorkspace ?? (await this.lentBy(host, scope.lender))) || undefined;
    const forFiles = workspace ? workspaceTools(workspace, agent.toolDefaults) : [];
    const tools = new Map([...forFiles, ...agent.tools, ...own.tools]);
    const servers = [...own.mcpServers.values()];
    const hasShell = [...tools.values()].some(({ shell }) => shell) || workspace?.sandbox === false;
    const redactOwn = redactor(
      [
        ...servers.flatMap(({ secrets }) => secrets),
        ...(workspace ? secretsOfWorkspace(workspace) : []),
        ...(hasShell ? secretsOfEnvironment(process.env) : []),
      ],
      servers.map(({ tokens }) => tokens),
    );
    return {
      agent,
      vars,
      instructions: own.instructions,
      workspace: workspace && { ...workspace, readOnly: { ...workspace.readOnly, ...agent.skillMounts } },
      borrowsFiles: ownWorkspace === undefined,
      tools,
      mcpServers: new Map([...agent.mcpServers, ...own.mcpServers]),
      redact: (text) => this.redact(redactOwn(text)),
      callable: (name) => {
        const tool = tools.get(name);
        if (!tool?.skillBytes || !workspace) return tool && this.shells.bind(run, tool);
        // With commands, the model is also told where a skill's scripts are.
        return skillTool(
          agent.skills,
          agent.toolDefaults,
          workspace.sandbox ? mountOf : ({ folder }) => folder,
        );
      },
    };
  }

  /** Closes the tools of one run, by its `runKey`, or of all. */
  async close(run?: string): Promise<void> {
    this.shells.close(run);
    const runs = run === undefined ? [...this.byRun.keys()] : [run];
    await Promise.all(
      runs.map(async (id) => {
        const kept = this.byRun.get(id);
        this.byRun.delete(id);
        clearTimeout(kept?.idle);
        await this.closeTools(id, await kept?.parts.catch(() => undefined));
      }),
    );
  }

  private async lentBy(host: Host, lender?: Lender): Promise<Setup['workspace']> {
    const agent = lender && this.agents.get(lender.agent);
    if (!agent) return undefined;
    const { execution, vars, message } = lender;
    return (await this.of(agent, { ...host, here: { ...host.here, ...execution } }, { vars, message }))
      .workspace;
  }

  private async partsOf(agent: CompiledAgent, host: Host, scope: Scope, vars: unknown): Promise<RunParts> {
    const run = runKey(host);
    const owner = JSON.stringify([agent.name, scope.vars]);
    const { message = 1 } = scope;
    const before = this.byRun.get(run);
    let kept = before;
    if (kept?.owner !== owner || kept.message !== message) {
      clearTimeout(before?.idle);
      kept = { owner, message, parts: this.make(agent, host, vars, before?.parts, before?.owner === owner) };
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

  private async make(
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
      void this.closeTools(runKey(host), before, parts);
    }
  }

  /** A tool that `forRun` has given again stays open. */
  private async closeTools(run: string, parts?: RunParts, kept?: RunParts): Promise<void> {
    const stay = new Set(toolsOf(kept).map(({ close }) => close));
    const done = toolsOf(parts).filter(
      (tool) => !stay.has(tool.close) && !this.shells.servesOthers(tool, run),
    );
    const closers = new Set(done.map(({ close }) => close));
    await Promise.allSettled([...closers].map((close) => Promise.resolve().then(close)));
  }
}

const toolsOf = (parts?: RunParts): OwnTool[] => [...(parts?.tools.values() ?? [])];
