// All that the loop needs from whatever runs it. Runs use ./temporal.ts, and tests may use one in process.
import type { Attributes } from '../../src/core/run/display';
import type { RunInput, WorkflowInput } from '../../src/core/run/input';
import type { ActivityName, InputOf, OutputOf } from '../../src/core/run/protocol';
import type { Ending, Report, Step } from '../../src/core/run/report';
import type { Content } from '../../src/core/transcript/content';

export interface ExecutionInfo {
  workflowId: string;
  /** Temporal's run id. A reset keeps that of the execution that it was made from. */
  id: string;
  /** The execution that this one follows, after a rollover, a workflow retry or a cron tick. */
  previousId?: string;
  /** Above 1 after a workflow retry. */
  attempt: number;
  isChild: boolean;
  /** The memo that it was started with. */
  memo?: Record<string, unknown>;
}

export interface Shielding {
  evenIfCancelled?: boolean;
}

/** The activities that cost money or have an effect. */
export type PaidActivity = 'callModel' | 'runTool';

/** An attempt whose outcome never reached Temporal. */
export interface Lost {
  lost: string;
  activityId: string;
  /** What its last heartbeat carried. */
  details?: unknown;
  /** Its worker is known to be dead, and not just silent. */
  certain?: boolean;
  elapsedMs: 0;
}

/** What a person sees of a workflow in Temporal. Each part is left as it was unless it is given. */
export interface View {
  details?: string;
  memo?: Record<string, unknown>;
  attributes?: Attributes;
}

export const COUNTERS = {
  spend_nanodollars: 'What model calls cost, unconfirmed ones included',
  runs_ended: 'Runs that ended, by status and reason',
  retries: 'Retries of model and tool calls, by error class',
};

export const FREE_RETRIES = { initialInterval: 200, maximumInterval: 10_000, maximumAttempts: 10 };

export interface Runtime {
  readonly execution: ExecutionInfo;
  readonly cancelled: boolean;
  now(): number;
  random(): number;
  historySize(): { events: number; bytes: number; nearlyFull: boolean };
  /** False only while replaying a history that was written before this change. */
  patched(change: string): boolean;
  /** Leaves the workflow as it is, for a worker of a later release. */
  stepAside(): Promise<never>;

  /** Sets how often the activities that follow must show that they are alive. */
  expectHeartbeats(everyMs: number | undefined): void;
  /** Runs an activity that is free and has no side effect, and which may therefore be retried unseen. */
  runFree<Name extends Exclude<ActivityName, PaidActivity>>(
    name: Name,
    input: InputOf<Name>,
    summary: string,
    options?: Shielding & { taskQueue?: string },
  ): Promise<OutputOf<Name>>;
  /** Hidden retries would escape the ledger, so a lost worker comes back as a value for the loop to decide on. */
  runAtMostOnce<Name extends PaidActivity>(
    name: Name,
    input: InputOf<Name>,
    summary: string,
    deadlineMs: number,
  ): Promise<OutputOf<Name> | Lost>;
  /** Undefined when the child ended without handing back a report. */
  runChild(id: string, input: RunInput, taskQueue?: string): Promise<Report | undefined>;

  /** Starts a child that outlives this execution and its cancel. If the id is taken, nothing happens. */
  startItem(workflowId: string, input: WorkflowInput, task: Content): Promise<void>;

  /** A cancel cuts it short. */
  sleep(ms: number, summary: string): Promise<void>;
  /** Waits for a signal to make `done` true. False if `ms` passes first. A cancel makes it throw. */
  until(done: () => boolean, ms?: number, options?: Shielding & { summary?: string }): Promise<boolean>;
  /** The ending that an error from one of the methods above stands for, if it is a cancel or a reset. */
  endingIn(error: unknown): Ending | undefined;

  onSignal(name: string, handler: (input: unknown) => void): void;
  /** Hears the signals that have no handler. Set it after the handlers, or it takes those that were kept for them. */
  onOtherSignal(handler: (name: string) => void): void;
  signal(workflowId: string, name: string, input: unknown, options?: Shielding): Promise<void>;
  onReportQuery(handler: () => Report): void;

  show(view: View): void;
  /** Nothing is logged or counted again during a replay. */
  log(step: Step): void;
  count(counter: keyof typeof COUNTERS, value: number, tags: Record<string, string>): void;
}
