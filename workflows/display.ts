import {
  attributesOf,
  detailsOf,
  ifResumed,
  memoOf,
  rareMemoOf,
  REFRESH_MS,
  UNINDEXED_LABELS,
  type Attributes,
  type Memo,
  type Searchable,
} from '../src/core/run/display';
import type { Report } from '../src/core/run/report';
import type { Bookkeeper } from './bookkeeper';
import type { Runtime } from './runtime/runtime';

/** A leap in spend is shown sooner, in case the next call is a long one. */
const LEAP = 0.1;

export interface Retrying {
  label: string;
  isModel: boolean;
}

const isSame = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

/** Upserting an attribute that is not registered would stall the workflow, so this gives only those that are. */
export function attributesFor(runtime: Runtime, index: Searchable, report: Report): Attributes | undefined {
  if (report.labels && !index.labelsSearchable) runtime.patched(UNINDEXED_LABELS);
  return index.searchable ? attributesOf(report, index, runtime.now()) : undefined;
}

/** Keeps the memo, the current details and the search attributes up with a run. */
export class Display {
  ignoredSignal: string | null = null;
  private shown = { at: 0, usd: 0, turns: 0 };
  private attributes: Partial<Attributes> = {};
  /** It begins as whatever the execution was started with, which the UI may have copied from another. */
  private readonly memo: Record<string, unknown>;

  /** Without a `task`, the memo keeps the one that it has. */
  constructor(
    private readonly runtime: Runtime,
    private readonly index: () => Searchable,
    private readonly task?: string | null,
    private readonly books?: Bookkeeper,
  ) {
    const { memo, previousId } = runtime.execution;
    this.memo = { ...memo };
    if (previousId && typeof memo?.ignoredSignal === 'string') this.ignoredSignal = memo.ignoredSignal;
  }

  /** Refreshes when the last look is stale by the clock, or by a tenth of the limit. */
  update(report: Report, retrying?: Retrying): void {
    const { usd, limitUsd } = report.spend;
    const leapt = usd - this.shown.usd > (this.shown.usd === 0 ? 0 : limitUsd * LEAP);
    if (leapt || this.runtime.now() - this.shown.at >= REFRESH_MS) this.refresh(report, retrying);
    else this.runtime.show({ details: detailsOf(report, this.ignoredSignal) });
  }

  isBehind(turns: number): boolean {
    return turns !== this.shown.turns;
  }

  refresh(report: Report, retrying?: Retrying): void {
    this.shown = { at: this.runtime.now(), usd: report.spend.usd, turns: report.turns };
    const updatedAt = new Date(this.shown.at).toISOString();
    const { task, ignoredSignal } = this;
    const news = this.changed({
      ...rareMemoOf(report),
      ...this.books?.memo,
      labels: report.labels ?? null,
      task,
      ignoredSignal,
      ifResumed: this.runtime.execution.isChild
        ? null
        : ifResumed(this.runtime.execution.workflowId, report, this.memo),
      retrying: retrying?.label ?? null,
      retryingModel: retrying?.isModel || null,
    });
    this.runtime.show({
      details: detailsOf(report, ignoredSignal),
      memo: { ...memoOf(report), ...news, updatedAt } satisfies Memo,
      attributes: this.attributeNews(report),
    });
  }

  /** Writes the daybook alone, which is cheaper than a refresh. */
  showDaybook(): void {
    this.runtime.show({ memo: { ...this.changed({ ...this.books?.memo }) } });
  }

  private changed(fields: Memo): Memo {
    const news = Object.fromEntries(
      Object.entries(fields).filter(
        ([name, value]) => value !== undefined && !isSame(value, this.memo[name] ?? null),
      ),
    );
    Object.assign(this.memo, news);
    return news;
  }

  private attributeNews(report: Report): Attributes | undefined {
    const [before, now] = [this.attributes, attributesFor(this.runtime, this.index(), report)];
    if (!now) return undefined;
    this.attributes = now;
    const news = <Name extends keyof Attributes>(name: Name) =>
      isSame(now[name], before[name]) ? undefined : now[name];
    return { ...now, status: news('status'), labels: news('labels') };
  }
}
