import { CancellationScope, isCancellation, log, sleep, workflowInfo } from '@temporalio/workflow';
import { remaining, type Amount, type Shortfall } from '../src/core/budget';
import type { Fault } from '../src/core/errors';
import { runIdOf } from '../src/core/ids';
import { outOfRoom, outOfTime, timeLeftMs, turnsLeft } from '../src/core/limits';
import type { Checkpoint } from '../src/core/protocol';
import {
  CANCELLED,
  RUNNING,
  spendOf,
  stopped,
  type Ending,
  type Report,
  type Standing,
  type Step,
} from '../src/core/report';
import type { Retry } from '../src/core/retries';
import { progressOf, reportOf, type RunState } from '../src/core/state';
import { pack } from '../src/core/step-log';
import { formatDuration, oneLine } from '../src/core/text';
import { chore } from './activities';
import { Approvals } from './approvals';
import { count, Display } from './display';
import { Loan } from './loan';

type StepFacts = Pick<Step, 'kind' | 'decision' | 'message'> & Partial<Step>;

/** Time between steps counts as work up to this much. More is a wait for a worker. */
const OVERHEAD_MS = 1000;
/** A wait that is worth returning a loan for. */
const LONG_WAIT_MS = 10_000;

/** One execution's hold on a run: its state, its clock and its step log. */
export class Run {
  readonly id = runIdOf(workflowInfo().workflowId);
  readonly approvals: Approvals;
  readonly loan?: Loan;
  private standing: Standing = RUNNING;
  private retrying?: string;
  private readonly display: Display;
  /** While true, every limit keeps back enough for one last call. */
  savingForWrapUp: boolean;
  /** A call has cost more than its worst case, so no reservation can be trusted. */
  overbilled = false;
  steersRead = 0;
  private readonly scope = CancellationScope.current();
  private steps: Step[] = [];
  private lastTool: Pick<Step, 'last_tool' | 'last_result_hash'> = {
    last_tool: null,
    last_result_hash: null,
  };
  private clock = Date.now();

  constructor(readonly state: RunState) {
    this.savingForWrapUp = state.rules.wrapUp;
    this.display = new Display(state.rules.searchable);
    this.approvals = new Approvals(this);
    this.loan = state.rules.pool === undefined ? undefined : new Loan(this, state.rules.pool);
  }

  get report(): Report {
    return reportOf(this.id, this.state, this.standing);
  }

  /** What the run's own limits have left. */
  get ownRoom(): Amount {
    return remaining(this.state.ledger, this.state.rules.limits);
  }

  /** What it may spend now, which a pool's loan can make less. */
  get room(): Amount {
    const { nano, tokens } = this.ownRoom;
    return { nano: Math.min(nano, this.loan?.room ?? nano), tokens };
  }

  get timeLeftMs(): number {
    return timeLeftMs(this.state, this.savingForWrapUp);
  }

  get turnsLeft(): number {
    return turnsLeft(this.state, this.savingForWrapUp);
  }

  /** Why nothing new may start, if that is so. */
  get interruption(): Ending | undefined {
    if (this.scope.consideredCancelled) return CANCELLED;
    return this.timeLeftMs <= 0 ? outOfTime(this.state.rules.limits) : undefined;
  }

  /** Counts the time since the last call, as far as `ms` of work explains it. Parallel work counts once. */
  worked(ms: number): void {
    this.state.workingMs += Math.min(Date.now() - this.clock, ms + OVERHEAD_MS);
    this.clock = Date.now();
  }

  step({ kind, decision, message, ...facts }: StepFacts): void {
    const { turns, toolCalls, ledger, rules } = this.state;
    if (facts.last_tool)
      this.lastTool = { last_tool: facts.last_tool, last_result_hash: facts.last_result_hash ?? null };
    const step: Step = {
      time: new Date().toISOString(),
      kind,
      loop_iteration: turns,
      ...this.lastTool,
      tool_calls_count: toolCalls,
      error_class: null,
      decision,
      message: oneLine(message, 300),
      spend: spendOf(ledger, rules.limits.nano),
      ...facts,
    };
    this.steps.push(step);
    // Temporal drops a workflow's logs during replay, so each step is logged once.
    log.info('step', { step });
    if (this.retrying && decision !== 'retry' && kind !== 'run') {
      this.retrying = undefined;
      this.show(this.standing);
    }
  }

  warn(tool: string, message: string): void {
    const known = this.lastTool.last_tool === tool ? this.lastTool : { last_tool: tool };
    this.state.lastWarning = oneLine(message, 200);
    this.step({ kind: 'tool', decision: 'warn', message, ...known });
    this.show(this.standing);
  }

  /** Stops on dollars or tokens, and keeps the sum for a resume to check. */
  stopShort(shortfall: Shortfall): Ending {
    if (this.savingForWrapUp || !this.state.rules.wrapUp) this.state.needed = shortfall.needed;
    if (this.loan && shortfall.limit === 'budget' && shortfall.needed.nano <= this.ownRoom.nano) {
      return stopped('budget', this.loan.refusal(shortfall.needed.nano));
    }
    return outOfRoom(this.state.ledger, this.state.rules.limits, shortfall);
  }

  /** Shows a change in the Temporal UI at once. */
  show(standing: Standing): void {
    this.standing = standing;
    this.display.refresh(this.report, this.retrying);
  }

  /** Shows progress there, as often as is worth it. */
  showProgress(): void {
    this.display.update(this.report, this.retrying);
  }

  /** For the input of an activity that is about to start. It takes the unsent steps with it. */
  checkpoint(): Checkpoint {
    const writer = workflowInfo().originalExecutionRunId;
    const runId = writer === this.state.context.runId ? undefined : writer;
    return { runId, ...progressOf(this.state), steps: this.steps.splice(0).map(pack) };
  }

  /** Writes how the run stands into the history, where it can be read without a worker. */
  async record(standing: Standing, state?: RunState): Promise<void> {
    this.show(standing);
    const milestone = { checkpoint: this.checkpoint(), standing, state };
    await CancellationScope.nonCancellable(() =>
      chore(
        'recordMilestone',
        milestone,
        standing.status === 'running'
          ? 'checkpoint'
          : [standing.status, standing.reason].filter(Boolean).join(': '),
      ),
    );
  }

  /** A durable wait that counts as working time. A cancel cuts it short. */
  async pause(ms: number, why: string): Promise<void> {
    const summary = `waiting ${formatDuration(ms)}: ${why}`;
    if (ms >= LONG_WAIT_MS) await this.loan?.giveBack();
    await this.record({ status: 'running', message: summary });
    await sleep(ms, { summary }).catch((error) => {
      if (!isCancellation(error)) throw error;
    });
    this.show(RUNNING);
    this.worked(ms);
  }

  /** Logs a failed attempt, and waits before the next. */
  backOff(
    { waitMs, label }: Retry,
    { errorClass, message }: Fault,
    facts: Pick<StepFacts, 'kind'> & Partial<Step>,
  ): Promise<void> {
    this.step({ decision: 'retry', message, error_class: errorClass, ...facts });
    count('retries', 1, { agent: this.state.agent, kind: facts.kind, error_class: errorClass });
    this.retrying = label;
    return this.pause(waitMs, label);
  }
}
