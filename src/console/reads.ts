// The routes that only read. Each is named by `?api=`.
import { listRuns } from '../client/list';
import { pageOfRuns, type PageFilters, type RunRow, type RunRows } from '../client/list-page';
import { uiLink } from '../client/ui-link';
import { UsageError } from '../core/errors';
import { hash } from '../core/ids';
import { spendText } from '../core/run/display';
import { hasLabels, type Labels } from '../core/run/labels';
import { ownerOf } from '../core/subagents/family';
import { setting } from '../environment';
import { findFile } from '../history/files/files';
import { isJobView } from '../history/job/jobs';
import { readTimeline } from '../history/run/timeline';
import type { Store } from '../history/store';
import { eventStream } from '../http/chunks';
import { fileResponse } from '../http/files';
import { Declined, type Visit } from './access';
import { entriesOf } from './entries';
import { readRunPage } from './run-page';
import type { Entry, LiveRunPage } from './shapes';

type Query = Partial<Record<string, string>>;

/** The browser then connects again, so that `authorize` is asked again. */
const STREAM_MS = 60_000;
const TALK_SHOWN = 8;
const MOST_STUCK = 100;

/** From `customer=acme, plan=pro`. A comma that no name follows is part of a value. */
function labelsTyped(text: string): Labels {
  const pairs = text.split(/,\s*(?=[^\s,=]+\s*=)/).map((pair) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new UsageError('Write a label as name=value, such as customer=acme.');
    return [name.trim(), value!.trim()] as const;
  });
  return Object.fromEntries(pairs);
}

async function overview({ client, viewer: { labels } }: Visit, { since = '7d' }: Query) {
  let unreadable = 0;
  // A run that cannot be decoded may be someone else's.
  const onUnreadable = labels ? undefined : () => (unreadable += 1);
  const figures = await client.overview({ since, labels, onUnreadable });
  return { ...figures, unreadable };
}

async function runs({ store, viewer }: Visit, query: Query): Promise<RunRows> {
  const { status, agent, reason, parent, since, until, label, after } = query;
  const typed = label ? labelsTyped(label) : {};
  const labels = { ...typed, ...viewer.labels };
  if (!hasLabels(labels, typed)) return { rows: [] };
  const filters = { status, agent, reason, parent, since, until, labels } as PageFilters;
  if (status === 'stuck') return { rows: await stuckRows(store, { ...filters, status: undefined }) };
  return pageOfRuns(store, filters, {
    after,
    withParts: Boolean(parent ?? status ?? reason ?? agent ?? label),
  });
}

/** Only its history says why a run is stuck, so these are few and have no pages. */
async function stuckRows(store: Store, filters: PageFilters): Promise<RunRow[]> {
  const found = await listRuns(store, { ...filters, stuck: true, limit: MOST_STUCK });
  return found.map(({ id, agent, status, title, labels, stuck, spend, items, updatedAt }) => ({
    ...{ id, agent, status, title, labels, stuck },
    kind: items ? 'job' : 'run',
    spend: spendText(spend),
    updatedAt: Date.parse(updatedAt),
  }));
}

/** Gives nothing while the run is as the browser `knows` it, which spares reading all of its history. */
async function run(visit: Visit, { id = '', knows }: Query): Promise<LiveRunPage | undefined> {
  const { store, viewer, client } = visit;
  const view = await visit.open(id);
  const { workflowId, runId, length, status } = view.description;
  const version = hash(JSON.stringify([runId, length, status, view.report]));
  if (version === knows) return undefined;

  const page = await readRunPage(store, view, viewer.labels);
  // A fork may have been given other labels than its source, and a run may have gained some since its subagent began.
  const isHidden = async (other?: string) => viewer.labels && other && !(await visit.find(other));
  if (await isHidden(page.report.forkOf?.id)) page.report = { ...page.report, forkOf: undefined };
  if (await isHidden(page.report.job)) page.report = { ...page.report, job: undefined };
  if (await isHidden(page.parent)) page.parent = undefined;
  const uiUrl = client['uiUrl'] ?? setting('LOOPFUSE_UI_URL');
  return { ...page, version, temporalUrl: uiLink({ uiUrl, namespace: store.namespace }, workflowId) };
}

/** What was said before a call that waits, in the run or the subagent that made it. */
async function talk(visit: Visit, { id = '', call = '' }: Query): Promise<Talk> {
  const { report } = await visit.open(id);
  const owner = await visit.open(ownerOf(report.id, call).run);
  const all = entriesOf(await readTimeline(visit.store, owner.report.id)).filter(
    ({ kind }) => kind !== 'event',
  );
  const latest = all.slice(-TALK_SHOWN);
  const asked = latest.some(({ kind }) => kind === 'message')
    ? []
    : all.filter(({ kind }) => kind === 'message').slice(-1);
  return {
    id: owner.report.id,
    entries: [...asked, ...latest],
    leftOut: all.length - latest.length - asked.length,
  };
}

export interface Talk {
  id: string;
  entries: Entry[];
  leftOut: number;
}

async function schema(visit: Visit, { id = '', tool = '' }: Query): Promise<object> {
  const { report } = await visit.open(id);
  return (await visit.client.toolSchema(report.id, tool)) ?? {};
}

async function file(visit: Visit, { id = '', sha256 = '' }: Query): Promise<Response> {
  const { report } = await visit.open(id);
  const data = /^[\da-f]{64}$/.test(sha256) && (await findFile(visit.store, report.id, sha256));
  if (!data) throw new Declined(404, 'missing', 'This run has no such file.');
  return fileResponse(data);
}

/** The model's text as it comes, and word of each step. */
async function watch(visit: Visit, { id = '', cursor }: Query, onError: (error: unknown) => void) {
  const view = await visit.open(id);
  if (isJobView(view)) throw new Declined(400, 'refused', 'A job has no text to watch.');
  return eventStream(async function* (left) {
    const signal = AbortSignal.any([left, AbortSignal.timeout(STREAM_MS)]);
    try {
      for await (const event of visit.client.watch(view.report.id, { cursor, signal })) {
        const draft = 'text' in event && !event.text.done ? event.text : undefined;
        yield [{ type: 'news', cursor: event.cursor, turn: draft?.turn, text: draft?.text }];
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }, onError);
}

export const READS = {
  viewer: ({ viewer }: Visit) => Promise.resolve(viewer),
  overview,
  inbox: ({ client, viewer }: Visit) => client.inbox({ labels: viewer.labels }),
  schema,
  runs,
  run,
  talk,
  file,
  watch,
};

/** What each route gives to the pages. */
export type Reads = { [Name in keyof typeof READS]: NonNullable<Awaited<ReturnType<(typeof READS)[Name]>>> };
