// Who is asking, and which runs exist for them. Every route that names a run gets it through `Visit.open`.
import { z } from 'zod';
import type { RunsClient } from '../client/runs-client';
import { UsageError } from '../core/errors';
import { runOf } from '../core/ids';
import { hasLabels, labelsIn, labelsProblem, type Labels } from '../core/run/labels';
import { oneLine } from '../core/text';
import { readRunOrJob, type JobView } from '../history/job/jobs';
import { findNewest } from '../history/journal/executions';
import type { RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { isJson } from '../http/request';
import type { Right, Trouble, Viewer } from './shapes';

/** What `authorize` returns for someone who may use the console. */
export interface ConsoleAccess {
  /** Who this is, for the record of what they do. */
  by: string;
  /** Only runs that have all of these exist for this person. Leave it out for someone who sees every run. */
  labels?: Labels;
  /** `decide` is to approve, deny and answer. `operate` is all else that changes a run. Default: they only read. */
  may?: readonly Right[];
}

export class Declined extends Error {
  constructor(
    readonly status: number,
    readonly code: Trouble['code'],
    message: string,
  ) {
    super(message);
  }
}

/** Strict, since a misspelt `labels`, or one that lacks its value, would show this person every run. */
const access = z.strictObject({
  by: z.string().trim().min(1).max(200),
  labels: z
    .custom<Labels>()
    .superRefine((labels, context) => {
      const problem = labelsProblem(labels);
      if (problem) context.addIssue(problem);
    })
    .optional(),
  may: z.array(z.enum(['decide', 'operate'])).default([]),
});

export function viewerOf(given: ConsoleAccess): Viewer {
  const { data, error } = access.safeParse(given);
  if (data) return { ...data, labels: labelsIn(data) };
  const problems = error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; ');
  throw new Error(
    `Cannot use what authorize returned (${problems}). Return { by, labels, may }, or nothing.`,
  );
}

/** A page of another site can make a browser post with its user's cookies, but cannot hide where it is from. */
export function refuseOtherSites({ headers, url }: Request): void {
  const [site, origin] = [headers.get('sec-fetch-site'), headers.get('origin')];
  const hosts = [new URL(url).host, headers.get('host'), headers.get('x-forwarded-host')];
  // Over plain HTTP, a browser sends only the origin.
  const isOwn = site ? site === 'same-origin' : !origin || hosts.includes(origin.replace(/^https?:\/\//, ''));
  if (!isOwn) throw new Declined(403, 'forbidden', 'Only the console’s own pages may do this.');
  if (!isJson(headers)) throw new Declined(415, 'refused', 'The request must be application/json.');
}

export class Visit {
  readonly store: Store;

  constructor(
    readonly client: RunsClient,
    readonly viewer: Viewer,
  ) {
    this.store = client['store'];
  }

  need(right: Right): void {
    if (!this.viewer.may.includes(right))
      throw new Declined(
        403,
        'forbidden',
        `You may not ${right} here. Ask whoever runs this console for the right.`,
      );
  }

  /** Undefined for a run that is not there and for someone else's alike, so that nobody learns which ids are in use. */
  async find(id: string): Promise<RunView | JobView | undefined> {
    if (!runOf(id) || id.length > 1000) return undefined;
    const { store, viewer } = this;
    const view = await readRunOrJob(store, id, { text: false }).catch(async (error: unknown) => {
      if (!(error instanceof UsageError || store.isGone(error))) throw error;
      // Why a run that is there cannot be read is only for someone who may know of every run.
      if (!viewer.labels && (await findNewest(store, runOf(id)))) throw error;
      return undefined;
    });
    return view && hasLabels(view.report.labels, viewer.labels) ? view : undefined;
  }

  async open(id: string): Promise<RunView | JobView> {
    const view = await this.find(id);
    if (view) return view;
    const why = 'Check the id. The run may have been deleted, or have passed Temporal’s retention.';
    throw new Declined(404, 'missing', `There is no run "${oneLine(id, 100)}". ${why}`);
  }
}
