// Stop, and the bills of the calls that it leaves running.
import type { Amount } from '../../src/core/budget/ledger';
import type { Stop } from '../../src/core/conversation/messages';
import {
  BILL_WITHIN_MS,
  billAwaited,
  billed,
  isBill,
  stopAsked,
  stopIn,
  type Bill,
} from '../../src/core/conversation/stop';
import type { Memo } from '../../src/core/run/display';
import { overbilled } from '../../src/core/run/limits';
import type { Run } from '../run';

/** For a bill to get from its worker to the workflow. */
const SLACK_MS = 5000;

export function takeStop(run: Run, input: unknown): void {
  const { conversation, parent, stop: earlier } = run.state;
  if (!conversation && !parent) return run.ignore({ code: 'ignored-stop' });
  const stop: Stop = stopIn(input);
  run.apply(stopAsked, stop);
  if (earlier || !run.state.stop) return;
  run.family.stop(stop);
  showStopping(run, true);
}

/** Nobody wants the reply to a message that has been replaced. */
export function stopIfReplaced(run: Run): void {
  const { conversation, stop } = run.state;
  if (conversation?.answering.at(-1)?.replaced && !conversation.between && !stop) takeStop(run, {});
}

/** The activities in flight read this. A cancel would reach them only with a heartbeat, and could not say why. */
export function showStopping(run: Run, stopping: true | null): void {
  run.runtime.show({ memo: { stopping } satisfies Memo });
}

export function awaitBill(run: Run, attempt: string, held: Amount): void {
  run.apply(billAwaited, { attempt, held, stoppedAt: run.runtime.now(), heading: run.books.heading });
  if (run.earlyBill) settleBill(run, run.earlyBill);
}

export function takeBill(run: Run, input: unknown): void {
  if (isBill(input) && !settleBill(run, input)) run.earlyBill = input;
}

/** False if it is not due. */
function settleBill(run: Run, bill: Bill): boolean {
  const { agent, billsDue } = run.state;
  const due = billsDue?.find(({ attempt }) => attempt === bill.attempt);
  if (!due) return false;
  const { held, heading } = due;
  run.books.settleLate(heading, () => run.apply(billed, bill));
  run.showDaybook();
  const { nano } = bill.charge ?? held;
  run.runtime.count('spend_nanodollars', nano, { agent, model: heading[1] });
  if (nano > held.nano) run.family.brake(overbilled(nano, held.nano));
  return true;
}

/**
 * Waits for the bills that are due, unless `isOver` or a cancel comes first. It is not working time. If a worker has
 * died with one, what was held for it stays in the ledger.
 */
export async function waitForBills(run: Run, isOver = () => false): Promise<void> {
  const { runtime } = run;
  const { billsDue = [] } = run.state;
  const leftMs = (billsDue.at(-1)?.stoppedAt ?? 0) + BILL_WITHIN_MS + SLACK_MS - runtime.now();
  const summary = 'waiting for the bill of a stopped call';
  const isDone = () => !run.state.billsDue || isOver();
  const inTime =
    isDone() || (leftMs > 0 && (await runtime.until(isDone, leftMs, { summary }).catch(() => true)));
  if (!inTime) for (const { attempt } of billsDue) settleBill(run, { attempt });
  run.skipTime();
}
