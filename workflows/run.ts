import { CancellationScope, isCancellation, log, sleep, workflowInfo } from '@temporalio/workflow';
import { remaining, type Amount } from '../src/core/budget';
import { runIdOf } from '../src/core/ids';
import { outOfTime } from '../src/core/limits';
import type { Checkpoint } from '../src/core/protocol';
import {
  CANCELLED,
  RUNNING,
  spendOf,
  type Ending,
  type Report,
  type Standing,
  type Step,
} from '../src/core/report';
import type { Retry } from '../src/core/retries';
import { progressOf, reportOf, type RunState } from '../src/core/state';
import { formatDuration, oneLine } from '../src/core/text';
import { chore } from './activities';

type StepFacts = Pick<Step, 'kind' | 'decision' | 'message'> & Partial<Step>;

/** Time between steps counts as work up to this much. More is a wait for a worker. */
const OVERHEAD_MS = 1000;
const WRAP_UP_MS = 60_000;

/** One execution's hold on a run: its state, its clock and its step log. */
export class Run {
  readonly id = runIdOf(workflowInfo().workflowId);
  standing: Standing = RUNNING;
  /** While true, every limit keeps back enough for one last call. */
  savingForWrapUp: boolean;
  /** A call has cost more than its worst case, so no reservation can be trusted. */
  overbilled = false;
  private readonly scope = CancellationScope.current();
  private steps: Step[] = [];
  private lastTool: Pick<Step, 'last_tool' | 'last_result_hash'> = {
    last_tool: null,
    last_result_hash: null,
  };
  private clock = Date.now();

  constructor(readonly state: RunState) {
    this.savingForWrapUp = state.rules.wrapUp;
  }

  get report(): Report {
    return reportOf(this.id, this.state, this.standing);
  }

  get room(): Amount {
    return remaining(this.state.ledger, this.state.rules.limits);
  }

  get timeLeftMs(): number {
    const { timeMs } = this.state.rules.limits;
    return timeMs - this.state.workingMs - (this.savingForWrapUp ? Math.min(WRAP_UP_MS, timeMs / 4) : 0);
  }

  get turnsLeft(): number {
    return this.state.rules.limits.turns - this.state.turns - (this.savingForWrapUp ? 1 : 0);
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
  }

  warn(tool: string, message: string): void {
    const known = this.lastTool.last_tool === tool ? this.lastTool : { last_tool: tool };
    this.step({ kind: 'tool', decision: 'warn', message, ...known });
  }

  /** For the input of an activity that is about to start. It takes the unsent steps with it. */
  checkpoint(): Checkpoint {
    return {
      runId: workflowInfo().originalExecutionRunId,
      ...progressOf(this.state),
      steps: this.steps.splice(0),
    };
  }

  /** Writes how the run stands into the history, where it can be read without a worker. */
  async record(standing: Standing, state?: RunState): Promise<void> {
    this.standing = standing;
    const milestone = { checkpoint: this.checkpoint(), standing, state };
    await CancellationScope.nonCancellable(() =>
      chore('recordMilestone', milestone, standing.reason ?? standing.status),
    );
  }

  /** A durable wait that counts as working time. A cancel cuts it short. */
  async pause(ms: number, why: string): Promise<void> {
    const summary = `waiting ${formatDuration(ms)}: ${why}`;
    await this.record({ status: 'running', message: summary });
    await sleep(ms, { summary }).catch((error) => {
      if (!isCancellation(error)) throw error;
    });
    this.standing = RUNNING;
    this.worked(ms);
  }

  backOff({ waitMs, label }: Retry): Promise<void> {
    return this.pause(waitMs, label);
  }
}
