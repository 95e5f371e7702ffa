import {
  condition,
  continueAsNew,
  defineSignal,
  getExternalWorkflowHandle,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { toNano } from '../src/core/money';
import {
  configured,
  EMPTY_POOL,
  isRequest,
  isSettings,
  POOL_SIGNALS,
  recovered,
  renewed,
  requested,
  serve,
  summaryOf,
  type LoanRequest,
  type Pool,
  type PoolSettings,
} from '../src/core/pool';
import { isOpen } from '../src/core/report';
import { chore } from './activities';

/** How long a loan may go unheard of before its run is looked up: soon if others wait for it, else seldom. */
const AUDIT_MS = { pressed: 10_000, idle: 600_000 };
const AUDITS_AT_ONCE = 50;

/** A named, shared budget. It runs for ever, and its state is all that there is of the pool. */
export async function budgetPool(start: Pool = EMPTY_POOL): Promise<never> {
  let pool = start;
  let changes = 0;
  const change = (next: (current: Pool) => Pool) => {
    pool = next(renewed(pool, Date.now()));
    changes += 1;
  };
  setHandler(defineSignal<[PoolSettings]>(POOL_SIGNALS.set), (settings) => {
    if (isSettings(settings)) change((current) => configured(current, settings, Date.now()));
  });
  setHandler(defineSignal<[LoanRequest]>(POOL_SIGNALS.borrow), (request) => {
    if (isRequest(request)) change((current) => requested(current, request));
  });

  /** Takes back the loans of runs that ended without returning them, as a terminated run does. */
  let turn = 0;
  async function audit() {
    const quiet = pool.loans.filter(({ serial }) => Date.now() - serial >= AUDIT_MS.pressed);
    const from = (turn++ * AUDITS_AT_ONCE) % Math.max(1, quiet.length);
    const looks = [...quiet.slice(from), ...quiet.slice(0, from)]
      .slice(0, AUDITS_AT_ONCE)
      .map(async (loan) => {
        const report = await chore('readReport', { id: loan.run }, `look up ${loan.run}`).catch(
          () => undefined,
        );
        // A run that cannot be read any more may have spent all that it was lent.
        if (!report && Date.now() - loan.serial > AUDIT_MS.idle)
          change((current) => recovered(current, loan, loan.spent + loan.granted));
        if (report && !isOpen(report))
          change((current) => recovered(current, loan, toNano(report.spend.usd)));
      });
    await Promise.all(looks);
  }

  for (let auditedAt = Date.now(); ;) {
    const seen = changes;
    const served = serve(renewed(pool, Date.now()));
    pool = served.pool;
    upsertMemo({ pool: summaryOf(pool) });
    // A run that has gone cannot be told, and the audit closes its loan.
    await Promise.allSettled(
      served.answers.map(([id, answer]) => getExternalWorkflowHandle(id).signal(POOL_SIGNALS.answer, answer)),
    );
    if (workflowInfo().continueAsNewSuggested) await continueAsNew(pool);

    const untilAudit =
      auditedAt + (pool.loans.some(({ waiting }) => waiting) ? AUDIT_MS.pressed : AUDIT_MS.idle) - Date.now();
    if (pool.loans.length === 0) await condition(() => changes !== seen);
    else if (untilAudit > 0) await condition(() => changes !== seen, untilAudit);
    else await audit().then(() => (auditedAt = Date.now()));
  }
}
