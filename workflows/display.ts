import { attributesOf, detailsOf, memoOf, type Memo } from '../src/core/run/display';
import type { Report } from '../src/core/run/report';
import type { Runtime } from './runtime/runtime';

/** Each refresh is two history events and a write to the visibility store. */
const REFRESH_MS = 5000;
/** A leap in spend is shown sooner, in case the next call is a long one. */
const LEAP = 0.1;

/** Keeps the memo, the current details and the search attributes up with a run. */
export class Display {
  private shown = { at: 0, usd: 0 };

  constructor(
    private readonly runtime: Runtime,
    private readonly searchable: boolean,
  ) {}

  /** Refreshes when the last look is stale by the clock, or by a tenth of the limit. */
  update(report: Report, retrying?: string): void {
    const { usd, limitUsd } = report.spend;
    const leapt = usd - this.shown.usd > (this.shown.usd === 0 ? 0 : limitUsd * LEAP);
    if (leapt || this.runtime.now() - this.shown.at >= REFRESH_MS) this.refresh(report, retrying);
    else this.runtime.show({ details: detailsOf(report) });
  }

  refresh(report: Report, retrying?: string): void {
    this.shown = { at: this.runtime.now(), usd: report.spend.usd };
    const updatedAt = new Date(this.shown.at).toISOString();
    this.runtime.show({
      details: detailsOf(report),
      memo: { ...memoOf(report), retrying: retrying ?? null, updatedAt } satisfies Memo,
      // Upserting an attribute that is not registered would stall the run.
      attributes: this.searchable ? attributesOf(report) : undefined,
    });
  }
}
