// Keeps the memo, the current details, the search attributes and the metrics up with a run.
import { metricMeter, setCurrentDetails, upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import { detailsOf, memoOf, SEARCH_ATTRIBUTES, type Memo } from '../src/core/operator';
import type { Report } from '../src/core/report';

/** Each refresh is two history events and a write to the visibility store. */
const REFRESH_MS = 5000;
/** A leap in spend is shown sooner, in case the next call is a long one. */
const LEAP = 0.1;

export class Display {
  private shown = { at: 0, usd: 0 };

  constructor(private readonly searchable: boolean) {}

  /** Refreshes when the last look is stale by the clock, or by a tenth of the limit. */
  update(report: Report, retrying?: string): void {
    const { usd, limitUsd } = report.spend;
    const leapt = usd - this.shown.usd > (this.shown.usd === 0 ? 0 : limitUsd * LEAP);
    if (leapt || Date.now() - this.shown.at >= REFRESH_MS) this.refresh(report, retrying);
    else setCurrentDetails(detailsOf(report));
  }

  refresh(report: Report, retrying?: string): void {
    const { agent, reason, lastWarning, spend } = report;
    this.shown = { at: Date.now(), usd: spend.usd };
    setCurrentDetails(detailsOf(report));
    upsertMemo({
      ...memoOf(report),
      retrying: retrying ?? null,
      updatedAt: new Date().toISOString(),
    } satisfies Memo);
    // Upserting an attribute that is not registered would stall the run.
    if (!this.searchable) return;
    upsertSearchAttributes([
      { key: SEARCH_ATTRIBUTES.agent, value: agent },
      { key: SEARCH_ATTRIBUTES.warned, value: lastWarning !== undefined },
      { key: SEARCH_ATTRIBUTES.spend, value: spend.usd },
      { key: SEARCH_ATTRIBUTES.reason, value: reason ?? null },
    ]);
  }
}

const COUNTERS = {
  spend_nanodollars: 'What model calls cost, unconfirmed ones included',
  runs_ended: 'Runs that ended, by status and reason',
  retries: 'Retries of model and tool calls, by error class',
};

/** Temporal drops a workflow's metrics during replay, so each is counted once. */
export function count(name: keyof typeof COUNTERS, value: number, tags: Record<string, string>): void {
  metricMeter.createCounter(`loopfuse_${name}`, undefined, COUNTERS[name]).add(value, tags);
}
