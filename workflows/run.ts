import type { Receipt } from '../src/core/conversation/messages';
import type { Resumption } from '../src/core/conversation/resumption';
import { stoppedBy, type Bill } from '../src/core/conversation/stop';
import { runOf } from '../src/core/ids';
import type { Grant } from '../src/core/job/loan';
import { withoutUndefined } from '../src/core/json';
import { CacheWatch, hasOnlyClaude } from '../src/core/model/cache-use';
import type { Act } from '../src/core/people/acts';
import type { Decided } from '../src/core/people/decisions';
import type { Rulebook } from '../src/core/rulebook';
import { warned } from '../src/core/run/calls';
import { milestoneLabel } from '../src/core/run/display';
import type { Fact } from '../src/core/run/facts';
import { FORMAT_PATCH } from '../src/core/run/format';
import { outOfTime, rolloverDue, timeLeftMs, turnsLeft, type HistorySize } from '../src/core/run/limits';
import type { Checkpoint, Milestone, Notice } from '../src/core/run/protocol';
import {
  CANCELLED,
  isOpen,
  RUNNING,
  spendOf,
  type Ending,
  type Report,
  type Standing,
  type Step,
} from '../src/core/run/report';
import { bookOf, listenerOf, progressOf, reportOf, scopeOf, type RunState } from '../src/core/run/state';
import { inOneLine, pack } from '../src/core/run/step-log';
import { endingRecorded, upgraded, worked } from '../src/core/run/transitions';
import { Bookkeeper } from './bookkeeper';
import { Display, type Retrying } from './display';
import { Notices } from './notices';
import { Requests } from './people/requests';
import { PoolExchange } from './pool/exchange';
import type { Runtime } from './runtime/runtime';
import { Family } from './subagents/family';

export type MilestoneFacts = Omit<Milestone, 'checkpoint' | 'standing'>;

export type StepFacts = Pick<Step, 'kind' | 'decision' | 'fact'> & Partial<Omit<Step, 'message'>>;

/** Time between steps counts as work up to this much. More is a wait for a worker. */
const OVERHEAD_MS = 1000;

/** One execution's hold on a run: its state, its clock and its step log. */
export class Run {
  readonly id: string;
  readonly book: Rulebook;
  readonly requests = new Requests();
  readonly notices: Notices;
  readonly books: Bookkeeper;
  readonly pool = new PoolExchange();
  readonly family: Family = new Family(this);
  /** Its job's latest answer to an ask for money. */
  grant?: Grant;
  /** While true, every limit keeps back enough for one last call. */
  savingForWrapUp: boolean;
  /** How many of this execution's steering messages the model has been sent. */
  steersRead = 0;
  /** An MCP server has said so, and its tools have not been listed since. */
  toolListChanged = false;
  /** What a resume asks of a conversation that is open, until it rolls over for that. */
  resumption?: Resumption;
  /** The bill of a stopped call, if it came before the call's own outcome. */
  earlyBill?: Bill;
  /** The retry that is under way, as people see it. */
  retrying?: Retrying;

  private current: RunState;
  private standing: Standing = RUNNING;
  private readonly display: Display;
  private readonly cacheWatch: CacheWatch;
  private readonly steps: Step[] = [];
  private lastTool: Pick<Step, 'last_tool' | 'last_result_hash'> = {
    last_tool: null,
    last_result_hash: null,
  };
  private countedTo: number;
  private isUpgraded = false;
  private historyAtStart?: HistorySize;

  constructor(
    readonly runtime: Runtime,
    state: RunState,
    task?: string | null,
  ) {
    this.id = runOf(runtime.execution.workflowId);
    this.book = bookOf(state);
    this.current = state;
    this.savingForWrapUp = state.rules.wrapUp;
    this.books = new Bookkeeper(runtime, () => this.state);
    this.display = new Display(runtime, () => this.state.rules, task, this.books);
    this.notices = new Notices(runtime, (fact) => this.note(fact, 'warn'));
    this.cacheWatch = new CacheWatch(state.rules.context.cache);
    this.countedTo = runtime.now();
    const { format, timeouts } = state.rules;
    runtime.expectHeartbeats(format ? timeouts.beatMs : timeouts.heartbeatMs);
  }

  /** As it is now. A copy that is kept across an `await` or an `apply` is stale. */
  get state(): RunState {
    return this.current;
  }

  /** The only way in which the state changes. Each transition is in src/core. */
  apply<Facts extends unknown[]>(
    transition: (state: RunState, ...facts: Facts) => RunState,
    ...facts: Facts
  ): void {
    this.current = transition(this.current, ...facts);
  }

  /**
   * False only while replaying what an earlier release wrote. The first time that it is true, the run takes this
   * release's defaults, and its history gets a patch that no earlier worker can replay.
   */
  get isCurrent(): boolean {
    if (!this.isUpgraded && this.runtime.patched(FORMAT_PATCH)) {
      this.isUpgraded = true;
      this.apply(upgraded);
    }
    return this.isUpgraded;
  }

  get report(): Report {
    return reportOf(this.id, this.state, this.standing);
  }

  get timeLeftMs(): number {
    return timeLeftMs(this.state, this.savingForWrapUp);
  }

  get turnsLeft(): number {
    return turnsLeft(this.state, this.savingForWrapUp);
  }

  /** Why nothing new may start, if that is so. */
  get interruption(): Ending | undefined {
    if (this.runtime.cancelled) return CANCELLED;
    if (this.family.braked) return this.family.braked;
    if (this.state.stop) return stoppedBy(this.state.stop);
    return this.timeLeftMs <= 0 ? outOfTime(this.state.rules.limits) : undefined;
  }

  get isWaiting(): boolean {
    return this.standing.status === 'waiting';
  }

  /** What the history holds so far, such as a copied context, does not count towards a rollover. */
  markHistory(): void {
    // A conversation comes back to the loop for each message.
    if (!this.historyAtStart || !this.state.conversation) this.historyAtStart = this.runtime.historySize();
  }

  rolloverDue(): boolean {
    return rolloverDue(this.state, this.historyAtStart!, this.runtime.historySize());
  }

  /** Leaves the time since the last count out of the working time. */
  skipTime(): void {
    this.countedTo = this.runtime.now();
  }

  /** Counts the time since the last count, as far as `ms` of work explains it. Parallel work counts once. */
  countWork(ms: number): void {
    const now = this.runtime.now();
    this.apply(worked, Math.min(now - this.countedTo, ms + OVERHEAD_MS));
    this.countedTo = now;
  }

  step({ kind, decision, fact, ...facts }: StepFacts): void {
    const { turns, toolCalls, ledger, rules } = this.state;
    if (facts.last_tool)
      this.lastTool = { last_tool: facts.last_tool, last_result_hash: facts.last_result_hash ?? null };
    const step: Step = {
      time: new Date(this.runtime.now()).toISOString(),
      kind,
      loop_iteration: turns,
      ...this.lastTool,
      tool_calls_count: toolCalls,
      error_class: null,
      decision,
      ...inOneLine(fact),
      spend: spendOf(ledger, rules.limits.nano),
      ...facts,
    };
    this.steps.push(step);
    this.runtime.log(step);
    const misses = hasOnlyClaude(this.state.rules) && this.cacheWatch.after(step);
    if (misses) this.note(misses);
    if (this.retrying && decision !== 'retry' && kind !== 'run') {
      this.retrying = undefined;
      this.show(this.standing);
    }
  }

  /** Logs a step of the run itself, as opposed to the model's or a tool's. */
  note(fact: Fact, decision: Step['decision'] = 'continue'): void {
    this.step({ kind: 'run', decision, fact });
  }

  warn(tool: string, { rule, message }: { rule: string; message: string }): void {
    const known = this.lastTool.last_tool === tool ? this.lastTool : { last_tool: tool };
    this.apply(warned, message);
    this.step({ kind: 'tool', decision: 'warn', fact: { code: 'warning', rule, text: message }, ...known });
    this.show(this.standing);
  }

  /** Shows a change in the Temporal UI at once. */
  show(standing: Standing): void {
    this.standing = standing;
    this.display.refresh(this.report, this.retrying);
  }

  noteDecision(call: string, { verdict, by, edit }: Decided): void {
    this.note(
      withoutUndefined({ code: 'decided', call, verdict, by, edit: edit && JSON.stringify(edit.input) }),
    );
  }

  noteAct(act?: Act): void {
    if (act) this.note({ code: 'act', ...act });
  }

  /** Tells the sender of a signal what became of it. */
  acknowledge(receipt: Receipt): void {
    this.runtime.show({ memo: { receipt } });
  }

  /** Has a hook called with the report, if the agent has that hook. */
  notify(hook: Notice['hook'], ending?: Ending): void {
    const { agent, rules } = this.state;
    const own = rules.hooks?.onEnd && { agent, vars: scopeOf(this.state)?.vars };
    const listener = hook === 'onEnd' ? own : listenerOf(this.state);
    if (listener && (ending ?? this.isWaiting))
      this.notices.give({
        ...listener,
        hook,
        report: reportOf(this.id, this.state, ending ?? this.standing),
      });
  }

  /** Says in the log and on the run's page that a signal was discarded, since its sender cannot be told. */
  ignore(fact: Fact): void {
    this.note(fact);
    this.display.ignoredSignal = `${inOneLine(fact).message} (${new Date(this.runtime.now()).toISOString()})`;
    if (this.runtime.patched('show-ignored-signals')) this.show(this.standing);
  }

  /** Shows progress there, as often as is worth it. */
  showProgress(): void {
    this.display.update(this.report, this.retrying);
  }

  /** For a call that has proved to be long. */
  catchUp(): void {
    if (this.display.isBehind(this.state.turns)) this.show(this.standing);
  }

  showDaybook(): void {
    this.display.showDaybook();
  }

  /** For the input of an activity that is about to start. It takes the unsent steps with it. */
  checkpoint(): Checkpoint {
    const writer = this.runtime.execution.id;
    const runId = writer === this.state.context.runId ? undefined : writer;
    const { size, rules } = this.state;
    // Each turn stores two of these. A worker of format 2 could not do without the count.
    const lean = rules.format && !size.images?.count ? { size: { ...size, images: undefined } } : undefined;
    return { runId, ...progressOf(this.state), ...lean, steps: this.steps.splice(0).map(pack) };
  }

  /** Writes how the run stands into the history, where it can be read without a worker. */
  async record(standing: Standing, facts?: MilestoneFacts): Promise<void> {
    this.show(standing);
    const summary = milestoneLabel(standing, this.report);
    const milestone = { checkpoint: this.checkpoint(), standing, endings: this.state.endings, ...facts };
    if (!isOpen(standing)) this.apply(endingRecorded);
    await this.runtime.runFree('recordMilestone', milestone, summary, { evenIfCancelled: true });
  }
}
