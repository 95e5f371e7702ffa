// Lets runs of cases go ahead without their effects, and without anyone being asked or told.
import { currentRun, type Host, type Implementations } from '../../activities/host';
import { Settled } from '../../activities/tools/results';
import type { AroundTool } from '../../activities/tools/run-tool';
import { NOT_RECORDED } from '../cases/calls';
import type { Case } from '../cases/case';
import type { Prepared, Refused } from '../core/run/protocol';
import type { ToolRules } from '../core/run/rules';
import { asJson } from '../core/tools/parsed';
import { Recording } from './recording';

/** Which tools really run. The others are answered from the recording. */
export type Live = 'none' | 'reads' | 'all';

export class Rehearsal {
  private readonly recordings = new Map<string, Recording>();
  /** The tools and calls that would wait for a person, each after its run's id. Nobody is there, so none runs. */
  private readonly needPerson = new Set<string>();

  /** With `approves`, the caller decides on approvals as a person would. */
  constructor(
    private readonly live: Live,
    private readonly approves = false,
  ) {}

  /** Comes before the run starts. Its id must have no slash, since those of its subagents add one. */
  begin(id: string, { calls }: Case): void {
    this.recordings.set(id, new Recording(calls));
  }

  readonly around: AroundTool = (
    { run, agent, id, name, input, written, effect, builtIn, workspace },
    _context,
    proceed,
  ) => {
    const key = `${run} ${id}`;
    // A search or a skill reads nothing but the agent, and no recording could answer every query.
    const isHarmless = effect === 'read' || workspace === 'contained';
    const isLive =
      builtIn === 'search' ||
      builtIn === 'skill' ||
      this.live === 'all' ||
      (this.live === 'reads' && isHarmless);
    const recording = this.recordings.get(run.split('/')[0]!);
    const recorded = () =>
      recording?.answer({ key, agent, name, inputs: [written, asJson(input).json], effect });
    // It reads only what this run has stored. A recorded reply may still name a result that only its own run had.
    if (builtIn === 'page')
      return (proceed() as Promise<Settled>).then((page) => (page.error && recorded()) ?? page);
    if (isLive && !this.needPerson.has(key) && !this.needPerson.has(`${run} ${name}`)) return proceed();
    return recorded() ?? new Settled(undefined, NOT_RECORDED);
  };

  /** Sends the calls that would wait for a person to `around` instead, and silences `onWaiting` and `onEnd`. */
  takeOver(activities: Implementations): void {
    const { freezeAgent, prepareMessage, changeModel, inspectCall, runTool } = activities;
    // A recording lacks what a command did to the files, so it runs, with its network cut off.
    activities.runTool = (input, host) =>
      runTool(
        input.workspace === 'networked' && this.live === 'reads'
          ? { ...input, workspace: 'contained' }
          : input,
        host,
      );
    activities.runHook = () => Promise.resolve({});
    activities.freezeAgent = async (input, host) => {
      const frozen = await freezeAgent(input, host);
      if ('ending' in frozen) return frozen;
      const tools = frozen.rules.tools.map((tool) => this.unattended(currentRun(host), tool));
      return { ...frozen, rules: { ...frozen.rules, tools } };
    };
    const unattended = (prepared: Prepared | Refused, host: Host) => {
      if ('ending' in prepared || !prepared.change) return prepared;
      const { rules } = prepared.change;
      const tools = rules.tools.map((tool) => this.unattended(currentRun(host), tool));
      return { ...prepared, change: { ...prepared.change, rules: { ...rules, tools } } };
    };
    activities.prepareMessage = async (input, host) => unattended(await prepareMessage(input, host), host);
    activities.changeModel = async (input, host) => unattended(await changeModel(input, host), host);
    activities.inspectCall = async (input, host) => {
      const inspection = await inspectCall(input, host);
      if (this.approves || 'invalid' in inspection || !inspection.needsApproval) return inspection;
      this.needPerson.add(`${currentRun(host)} ${input.call.id}`);
      return { ...inspection, needsApproval: false };
    };
  }

  private unattended(run: string, tool: ToolRules): ToolRules {
    const alwaysAsks = tool.approval === 'always' && !this.approves;
    if (!tool.external && !alwaysAsks) return tool;
    this.needPerson.add(`${run} ${tool.name}`);
    // Not left out, so that the run still asks if someone resumes it for real.
    return { ...tool, external: undefined, approval: alwaysAsks ? 'ask' : undefined };
  }
}
