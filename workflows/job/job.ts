// One execution's hold on a job: its state, what its items tell it, and what it shows.
import { runOf } from '../../src/core/ids';
import { asked } from '../../src/core/job/lending';
import { isAsk, isItemEnd, JOB_SIGNALS, type ItemEnd } from '../../src/core/job/loan';
import { jobMemo, jobReport, progressText, type JobReport } from '../../src/core/job/report';
import type { JobState, Trouble } from '../../src/core/job/state';
import { braked, cancelSigned, itemEnded } from '../../src/core/job/transitions';
import { actIn } from '../../src/core/people/acts';
import { fenced, REFRESH_MS, type Searchable } from '../../src/core/run/display';
import { FORMAT_PATCH } from '../../src/core/run/format';
import type { Ending } from '../../src/core/run/report';
import { WORKER_SIGNALS } from '../../src/core/run/signals';
import { FAMILY_SIGNALS, isBrake } from '../../src/core/subagents/family';
import { attributesFor } from '../display';
import type { Runtime } from '../runtime/runtime';

const CLOSING_KEPT = 100;

export class Job {
  readonly id: string;
  /** Counts what its items have said. */
  news = 0;
  heardAt: number;
  /** The items that ended last. */
  closing: string[] = [];
  private shown?: { figures: string; troubles: Trouble[] };
  private indexed = { at: -Infinity, usd: NaN };

  constructor(
    readonly runtime: Runtime,
    private current: JobState,
  ) {
    this.id = runOf(runtime.execution.workflowId);
    this.heardAt = runtime.now();
    runtime.onReportQuery(() => this.report());
    runtime.onSignal(JOB_SIGNALS.ended, (end) => isItemEnd(end) && this.hearEnd(end));
    runtime.onSignal(FAMILY_SIGNALS.brake, (brake) => {
      if (!isBrake(brake) || !runtime.patched(FORMAT_PATCH)) return;
      this.apply(braked, brake);
      this.news += 1;
    });
    runtime.onSignal(WORKER_SIGNALS.act, (input) => {
      const act = actIn(input);
      if (act?.did === 'cancelled') this.apply(cancelSigned, act.by);
    });
    runtime.onSignal(JOB_SIGNALS.ask, (ask) => {
      if (!isAsk(ask)) return;
      this.apply(asked, ask);
      this.news += 1;
    });
  }

  /** As it is now. A copy that is kept across an `await` is stale. */
  get state(): JobState {
    return this.current;
  }

  apply<Facts extends unknown[]>(
    transition: (state: JobState, ...facts: Facts) => JobState,
    ...facts: Facts
  ): void {
    this.current = transition(this.current, ...facts);
  }

  hearEnd(end: ItemEnd): void {
    this.apply(itemEnded, end);
    this.closing = [...this.closing, end.workflowId].slice(-CLOSING_KEPT);
    this.heardAt = this.runtime.now();
    this.news += 1;
  }

  report(ending?: Ending): JobReport {
    return jobReport(this.id, this.state, this.runtime.now(), ending);
  }

  /** Readers take an open job's spend from its memo, so this goes before any money does. */
  show(ending?: Ending, index?: Searchable): void {
    const report = this.report(ending);
    const figures = JSON.stringify([report.status, report.message, report.spend]);
    if (!ending) this.indexProgress(report);
    if (figures === this.shown?.figures && !index) return;
    const { troubles } = this.state.round;
    const unanswered = troubles === this.shown?.troubles ? undefined : { unanswered: troubles };
    this.shown = { figures, troubles };
    this.runtime.show({
      memo: { ...jobMemo(report, this.runtime.now()), ...unanswered },
      details: fenced(
        [ending?.message, ...progressText(report).split(' · ')].filter(Boolean).join('\n'),
        4000,
      ),
      attributes: index && attributesFor(this.runtime, index, report),
    });
  }

  /** Each upsert is a billed action, so these lag the memo. The time is left out, or a lag would hide the job from `since`. */
  private indexProgress(report: JobReport): void {
    const { runtime, state, indexed } = this;
    const isDue = report.spend.usd !== indexed.usd && runtime.now() - indexed.at >= REFRESH_MS;
    if (!state.index || !isDue || !runtime.patched(FORMAT_PATCH)) return;
    this.indexed = { at: runtime.now(), usd: report.spend.usd };
    runtime.show({ attributes: attributesFor(runtime, { ...state.index, timeSearchable: false }, report) });
  }
}
