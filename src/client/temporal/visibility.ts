// Temporal's index of executions.
import type { Client, WorkflowStartOptions } from '@temporalio/client';
import { defaultPayloadConverter, optionalTsToDate } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import { runOf } from '../../core/ids';
import { withoutUndefined } from '../../core/json';
import { SEARCH_ATTRIBUTES, UNINDEXED_LABELS, type Memo } from '../../core/run/display';
import { labelTerms, type Labels } from '../../core/run/labels';
import { typesFor, type ExecutionStatus, type Indexed, type IndexFilter } from '../../history/store';
import { isInvalid, registerAttributes, searchable, type Attribute } from '../../server/search-attributes';

/** In the order of Temporal's `WorkflowExecutionStatus`, which counts from 1. */
const STATUS_NAMES: Record<ExecutionStatus, string> = {
  RUNNING: 'Running',
  COMPLETED: 'Completed',
  FAILED: 'Failed',
  CANCELLED: 'Canceled',
  TERMINATED: 'Terminated',
  CONTINUED_AS_NEW: 'ContinuedAsNew',
  TIMED_OUT: 'TimedOut',
};

const STATUSES = Object.keys(STATUS_NAMES) as ExecutionStatus[];

/** Most searches end within the first page. Each later one is a call that counts against the namespace's limit. */
const PAGE_SIZES = { first: 200, later: 1000 };
/** Stores round times, each in its own way. */
const SLACK_MS = 1000;

/** The client's own `list` would throw at a memo that it cannot decode. */
export async function* search(client: Client, filter: IndexFilter): AsyncGenerator<Indexed> {
  const { namespace } = client.options;
  const list = (query: string, nextPageToken?: Uint8Array) => {
    const pageSize = nextPageToken ? PAGE_SIZES.later : PAGE_SIZES.first;
    return client.workflowService.listWorkflowExecutions({ namespace, query, pageSize, nextPageToken });
  };
  let query = queryFor(filter, []);
  let page = await list(query).catch(async (error: unknown) => {
    if (!isInvalid(error)) throw error;
    const lacking = await lackingAmong(client, attributesFor(filter));
    if (lacking.length === 0) throw error;
    query = queryFor(filter, lacking);
    return lacking.includes(SEARCH_ATTRIBUTES.forkOf) ? undefined : list(query);
  });
  for (let pages = 1; page; pages++) {
    const { executions, nextPageToken } = page;
    const next = () => (nextPageToken?.length ? list(query, nextPageToken) : undefined);
    // A search that has come this far will hardly stop now, so the server can work on the next page meanwhile.
    const ahead = pages > 1 ? next() : undefined;
    ahead?.catch(() => undefined);
    yield* executions.map((info) => indexed(client, info)).filter((found) => hasId(found, filter));
    page = await (ahead ?? next());
  }
}

/** A SQL store ignores case in a prefix, and would take the resume `a~1` for one of the run `A`. */
const hasId = ({ workflowId }: Indexed, { run, idPrefix = '' }: IndexFilter) =>
  workflowId.startsWith(idPrefix) && (!run || runOf(workflowId) === run);

function indexed(client: Client, info: temporal.api.workflow.v1.IWorkflowExecutionInfo): Indexed {
  const execution = { workflowId: String(info.execution?.workflowId), runId: String(info.execution?.runId) };
  const spend = info.searchAttributes?.indexedFields?.[SEARCH_ATTRIBUTES.spend.name];
  return {
    ...execution,
    status: STATUSES[Number(info.status) - 1] ?? 'RUNNING',
    spendUsd: spend ? defaultPayloadConverter.fromPayload(spend) : undefined,
    taskQueue: String(info.taskQueue),
    startTime: optionalTsToDate(info.startTime)!,
    closeTime: optionalTsToDate(info.closeTime),
    memo: () => decodeMemo(client, execution.workflowId, info.memo).catch(() => undefined),
  };
}

async function lackingAmong(client: Client, attributes: Attribute[]): Promise<Attribute[]> {
  const present = await Promise.all(attributes.map((attribute) => searchable(client, [attribute])));
  return attributes.filter((_, at) => !present[at]);
}

function attributesFor({ agent, status, reason, forkOf, labels, since, until }: IndexFilter): Attribute[] {
  const used = withoutUndefined({ agent, status, reason, forkOf, labels, updatedAt: since ?? until });
  return Object.keys(used).map((name) => SEARCH_ATTRIBUTES[name as keyof typeof used]);
}

export const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

function queryFor(filter: IndexFilter, lacking: Attribute[]): string {
  const { only, statuses, run, idPrefix, notIdPrefixes = [], queuePrefix, forkOf, labels } = filter;
  // A run has no attributes until a worker has had it, and a terminated one never sets its reason.
  const hint = (key: Attribute, operator: string, value?: string) =>
    value && !lacking.includes(key) && `${key.name} ${operator} ${quoted(value)} OR ${key.name} IS NULL`;
  const changed = (operator: string, ms: number) => {
    const time = new Date(ms).toISOString();
    const open = allOf(["ExecutionStatus = 'Running'", hint(SEARCH_ATTRIBUTES.updatedAt, operator, time)]);
    // A SQL store takes an open workflow to close in the year 9999.
    return `(ExecutionStatus != 'Running' AND CloseTime ${operator} ${quoted(time)}) OR (${open})`;
  };
  return allOf([
    `WorkflowType IN (${typesFor(only).map(quoted).join(', ')})`,
    statuses?.map((status) => `ExecutionStatus = '${STATUS_NAMES[status]}'`).join(' OR '),
    run && `WorkflowId = ${quoted(run)} OR WorkflowId STARTS_WITH ${quoted(`${run}~`)}`,
    idPrefix && `WorkflowId STARTS_WITH ${quoted(idPrefix)}`,
    ...notIdPrefixes.map((prefix) => `WorkflowId NOT STARTS_WITH ${quoted(prefix)}`),
    queuePrefix && `TaskQueue STARTS_WITH ${quoted(queuePrefix)}`,
    forkOf && `${SEARCH_ATTRIBUTES.forkOf.name} = ${quoted(forkOf)}`,
    hint(SEARCH_ATTRIBUTES.agent, '=', filter.agent),
    hint(SEARCH_ATTRIBUTES.status, '=', filter.status),
    hint(SEARCH_ATTRIBUTES.reason, '=', filter.reason),
    labels && !lacking.includes(SEARCH_ATTRIBUTES.labels) && labelled(labels),
    filter.since !== undefined && changed('>=', filter.since - SLACK_MS),
    filter.until !== undefined && changed('<=', filter.until + SLACK_MS),
  ]);
}

const allOf = (terms: (string | false | undefined)[]) =>
  terms.flatMap((term) => (term ? `(${term})` : [])).join(' AND ');

function labelled(labels: Labels): string {
  const { name } = SEARCH_ATTRIBUTES.labels;
  const terms = labelTerms(labels).map((term) => `${name} = ${quoted(term)}`);
  return `(${allOf(terms)}) OR (TemporalChangeVersion = ${quoted(UNINDEXED_LABELS)} AND ${name} IS NULL)`;
}

/** Starts a workflow that can be found before any worker has had it, as far as the namespace has the attributes. */
export async function startIndexed(
  client: Client,
  type: string,
  options: WorkflowStartOptions,
  { labels, forkOf }: { labels?: Labels; forkOf?: string },
): Promise<unknown> {
  const pairs = [
    ...(labels ? [{ key: SEARCH_ATTRIBUTES.labels, value: labelTerms(labels) }] : []),
    ...(forkOf ? [{ key: SEARCH_ATTRIBUTES.forkOf, value: forkOf }] : []),
  ];
  const start = (typedSearchAttributes: typeof pairs) =>
    client.workflow.start(type, { ...options, typedSearchAttributes });
  const orElse = (next: () => Promise<unknown>) => (error: unknown) => {
    if (pairs.length > 0 && isInvalid(error)) return next();
    throw error;
  };
  const keys = pairs.map(({ key }) => key);
  const register = () => registerAttributes(client.connection, client.options.namespace, keys);
  // Asking first would be a visibility call for each start. A worker adds the labels, if it can.
  return start(pairs)
    .catch(orElse(() => register().then(() => start(pairs))))
    .catch(orElse(() => start(pairs.filter(({ key }) => key !== SEARCH_ATTRIBUTES.labels))))
    .catch(orElse(() => start([])));
}

/** A codec gets each field alone, as it did to encode it. */
async function decodeMemo(
  client: Client,
  workflowId: string,
  memo?: temporal.api.common.v1.IMemo | null,
): Promise<Memo> {
  const { namespace, loadedDataConverter } = client.options;
  const { payloadCodecs, payloadConverter } = loadedDataConverter;
  const context = { type: 'workflow', namespace, workflowId } as const;
  let fields = Object.entries(memo?.fields ?? {});
  for (const codec of payloadCodecs.toReversed())
    fields = await Promise.all(
      fields.map(async ([name, payload]) => [name, (await codec.decode([payload], context))[0]!]),
    );
  return Object.fromEntries(
    fields.map(([name, payload]) => [name, payloadConverter.fromPayload(payload, context)]),
  );
}
