// What a job's workflow and its activities say to each other. Histories keep these shapes for good.
import type { Nano } from '../budget/money';
import type { Searchable } from '../run/display';
import type { Carried, JobItem } from '../run/input';
import type { Ending, Report } from '../run/report';
import type { Start } from './lending';
import type { Ask, Grant, ItemEnd } from './loan';
import type { JobPlan, JobState, OpenItem } from './state';

/** An item that is ready to start. One that would only stop again has its `report` instead of an `input`. */
export type Prepared = Pick<OpenItem, 'at' | 'workflowId' | 'before'> &
  ({ input: JobItem | Carried; task?: string } | { report: Report });

export interface Dispatch {
  /** The execution that lends. Any other that meets this is a reset, whose books are rewound. */
  runId: string;
  grants: [workflowId: string, Grant][];
  starts: Start[];
  plan?: JobPlan;
}

export interface JobEnd {
  runId: string;
  state: JobState;
  ending: Ending;
  /** The items that ended last, whose workflows may have a step left to take. */
  closing: string[];
}

export interface JobActivities {
  /** Checks the vars of every item against the agent, and gives the most that one item may spend. */
  checkJob(input: { plan: JobPlan }): Promise<{ itemLimit: Nano; index?: Searchable } | { problem: string }>;
  /** Delivers the grants, and prepares as many of the starts as one payload holds. */
  dispatchItems(input: Dispatch): Promise<Prepared[]>;
  /** Finds those that have ended without saying so, as a terminated item does. */
  lookUpItems(input: {
    workflowIds: string[];
    cancel?: boolean;
  }): Promise<{ ended: ItemEnd[]; missing: string[] }>;
  recordJob(input: JobEnd): Promise<Searchable>;
  /** For an item. False if its job has ended. */
  askJob(input: { runId: string; job: string; ask: Ask }): Promise<boolean>;
}
