import { toNano } from '../../src/core/budget/money';
import {
  configured,
  isRequest,
  isSettings,
  POOL_SIGNALS,
  recovered,
  renewed,
  requested,
  serve,
  summaryOf,
  type Pool,
} from '../../src/core/budget/pool';
import { isLater } from '../../src/core/run/format';
import { isOpen } from '../../src/core/run/report';
import type { Runtime } from '../runtime/runtime';

/** How long a loan may go unheard of before its run is looked up: soon if others wait for it, else seldom. */
const AUDIT_MS = { pressed: 10_000, idle: 600_000 };
const AUDITS_AT_ONCE = 50;

/**
 * Temporal refuses a rollover if a request arrives meanwhile, and the worker must then replay the whole history within
 * one workflow task. On a busy worker, the 4,096 events at which Temporal suggests a rollover take too long for that.
 */
const ROLLOVER_EVENTS = 400;

/** A busy pool rolls over more often than it audits, so the audit's progress goes along. */
export interface CarriedPool extends Pool {
  audits?: { count: number; lastAt: number };
}

/** Lends and takes back until the history is long, and gives the pool for the next execution. */
export async function servePool(runtime: Runtime, { audits, ...start }: CarriedPool): Promise<CarriedPool> {
  if (isLater(start)) return runtime.stepAside();
  let pool: Pool = start;
  let changes = 0;
  const change = (next: (current: Pool) => Pool) => {
    pool = next(renewed(pool, runtime.now()));
    changes += 1;
  };
  runtime.onSignal(POOL_SIGNALS.set, (settings) => {
    if (isSettings(settings)) change((current) => configured(current, settings, runtime.now()));
  });
  runtime.onSignal(POOL_SIGNALS.borrow, (request) => {
    if (isRequest(request)) change((current) => requested(current, request));
  });

  /** Takes back the loans of runs that ended without returning them, as a terminated run does. */
  let turn = audits?.count ?? 0;
  async function audit() {
    const quiet = pool.loans.filter(({ serial }) => runtime.now() - serial >= AUDIT_MS.pressed);
    const from = (turn++ * AUDITS_AT_ONCE) % Math.max(1, quiet.length);
    const looks = [...quiet.slice(from), ...quiet.slice(0, from)]
      .slice(0, AUDITS_AT_ONCE)
      .map(async (loan) => {
        const report = await runtime
          .runFree('readReport', { id: loan.run, figuresOnly: true }, `look up ${loan.run}`)
          .catch(() => undefined);
        // A run that cannot be read any more may have spent all that it was lent.
        if (!report && runtime.now() - loan.serial > AUDIT_MS.idle)
          change((current) => recovered(current, loan, loan.spent + loan.granted));
        if (report && !isOpen(report))
          change((current) => recovered(current, loan, toNano(report.spend.usd)));
      });
    await Promise.all(looks);
  }

  for (let auditedAt = audits?.lastAt ?? runtime.now(); ;) {
    const seen = changes;
    const served = serve(renewed(pool, runtime.now()));
    pool = served.pool;
    runtime.show({ memo: { pool: summaryOf(pool) } });
    // A run that has gone cannot be told, and the audit closes its loan.
    await Promise.allSettled(
      served.answers.map(([id, answer]) => runtime.signal(id, POOL_SIGNALS.answer, answer)),
    );

    const untilAudit =
      auditedAt +
      (pool.loans.some(({ waiting }) => waiting) ? AUDIT_MS.pressed : AUDIT_MS.idle) -
      runtime.now();
    const { events, nearlyFull } = runtime.historySize();
    // Under load an audit can be due at every look, so only an execution's first may put the rollover off.
    const auditIsDue = pool.loans.length > 0 && untilAudit <= 0 && turn === (audits?.count ?? 0);
    if (nearlyFull || (events >= ROLLOVER_EVENTS && !auditIsDue && runtime.patched('short-pool-history')))
      return { ...pool, audits: { count: turn, lastAt: auditedAt } };

    if (pool.loans.length === 0) await runtime.until(() => changes !== seen);
    else if (untilAudit > 0) await runtime.until(() => changes !== seen, untilAudit);
    else await audit().then(() => (auditedAt = runtime.now()));
  }
}
