import {
  addedSince,
  amountsOf,
  dayOf,
  entered,
  headingOf,
  newDaybook,
  turnedTo,
  writerOf,
  type Amounts,
  type Daybook,
  type Heading,
} from '../src/core/budget/daybook';
import type { Nano } from '../src/core/budget/money';
import type { Memo } from '../src/core/run/display';
import { ownRoom } from '../src/core/run/limits';
import { routeOf, type RunState } from '../src/core/run/state';
import type { Runtime } from './runtime/runtime';

/** Keeps an execution's daybook. A replay fills it again, so a run that an earlier release began has a whole one too. */
export class Bookkeeper {
  private book: Daybook;

  constructor(
    private readonly runtime: Runtime,
    private readonly state: () => RunState,
  ) {
    this.book = newDaybook(this.today);
  }

  /** That of the latest call. */
  get heading(): Heading {
    return headingOf(this.book.line);
  }

  /** Comes before each call. True if the memo must now be written, as its latest line is of another day or model. */
  turnPage(): boolean {
    const before = this.book;
    this.book = turnedTo(before, this.today);
    return this.book !== before && this.isShown;
  }

  /** The ledger has taken a call's reservation. */
  hold(inFlight: Nano): void {
    this.book = { ...this.book, inFlight };
  }

  /** Books what `settle` does to the ledger as the cost of the call in flight. */
  settleCall(settle: () => void): void {
    const before = this.upTo;
    settle();
    this.enter(this.heading, before);
    this.hold(0);
  }

  /** The same for an earlier call, whose bill has come late. */
  settleLate(heading: Heading, settle: () => void): void {
    const before = amountsOf(this.state().ledger);
    settle();
    this.enter(heading, before);
  }

  get memo(): Memo | undefined {
    if (!this.isShown) return undefined;
    const { line, earlier, inFlight } = this.book;
    // A subagent's whole limit is held by its parent.
    const unused = this.state().parent ? Math.max(0, ownRoom(this.state()).nano) : 0;
    return {
      daybook: [writerOf(this.runtime.execution.id), line, inFlight + unused, this.upTo],
      daybookBefore: earlier.length > 0 ? earlier : null,
    };
  }

  /** False while replaying what an earlier release wrote, whose memo had no daybook. */
  private get isShown(): boolean {
    return this.state().rules.format !== undefined;
  }

  private get today(): Heading {
    return [dayOf(this.runtime.now()), routeOf(this.state()).model];
  }

  private get upTo(): Amounts {
    const [billed, unconfirmed] = amountsOf(this.state().ledger);
    return [billed, unconfirmed - this.book.inFlight];
  }

  private enter(heading: Heading, before: Amounts): void {
    this.book = entered(this.book, [...heading, ...addedSince(before, this.state().ledger)]);
  }
}
