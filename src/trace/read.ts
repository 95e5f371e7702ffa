// A run's trace, read from its journal. Ids and times come from there too, so a second reading gives the same spans.
import { hash, runOf, traceparentIn } from '../core/ids';
import { isCarried, type Execution } from '../core/run/input';
import { stretchesBefore, type Stretch } from '../history/run/stretches';
import type { Store } from '../history/store';
import { InvocationReader } from './invocation';
import { Operations, type Delegation } from './operations';
import { spanOf, type SpanFacts, type SpanOptions } from './spans';

/** Where in a trace something goes. */
interface Place {
  traceId: string;
  /** The span of the program that started the run, as a `traceparent`. */
  caller?: string;
  parentId?: string;
}

export interface Span extends SpanFacts, Place {
  spanId: string;
  start: number;
  end: number;
  /** Each is a `traceparent`. */
  links?: string[];
}

/** How far back to read: what one milestone has to send, the whole invocation that it ends, or the whole run. */
export type Extent = 'stretch' | 'invocation' | 'run';

/** Subagents are read with the run above them, which alone knows where they belong. */
export async function* readSpans(
  store: Store,
  from: Execution & { activityId?: string },
  extent: Extent,
  options: SpanOptions,
  above?: Place,
): AsyncGenerator<Span> {
  const run = runOf(from.workflowId);
  let invocation: InvocationReader | undefined;
  let isWanted = true;
  let isResume = false;

  async function* ended(reader: InvocationReader): AsyncGenerator<Span> {
    const { last, start, callers } = reader;
    const place = above ?? placeOf(last);
    const spanId = agentSpanId(last);
    yield {
      ...spanOf(run, await reader.result(), options),
      ...place,
      parentId: place.parentId === spanId ? undefined : place.parentId,
      spanId,
      start,
      end: last.mark.time,
      links: [...new Set(callers)].filter((caller) => caller !== place.caller),
    };
  }

  for await (const stretch of stretchesBefore(store, from)) {
    // The execution that a resume takes up may have had no chance to send its own end.
    if (isResume && extent !== 'run' && !stretch.mark.cutOff) return;
    isWanted ||= isResume;
    if (isWanted) {
      const place = { ...(above ?? placeOf(stretch)), parentId: agentSpanId(stretch) };
      yield* workIn(store, stretch, place, options);
      if (stretch.mark.ends) invocation = new InvocationReader(stretch);
    }
    await invocation?.add(stretch);
    if (invocation && stretch.opens) {
      yield* ended(invocation);
      invocation = undefined;
    }
    isResume = isWanted && stretch.opens === 'execution' && isCarried(stretch.input);
    isWanted = extent === 'run' || (extent === 'invocation' && invocation !== undefined);
    if (!isWanted && !invocation && !isResume) return;
  }
  // Retention has deleted its beginning.
  if (invocation) yield* ended(invocation);
}

async function* workIn(
  store: Store,
  stretch: Stretch,
  place: Place,
  options: SpanOptions,
): AsyncGenerator<Span> {
  const { workflowId, runId } = stretch.journal.execution;
  const { timed, delegations } = await Operations.of(stretch);
  for (const { key, operation, start, end } of timed)
    yield {
      ...spanOf(runOf(workflowId), operation, options),
      ...place,
      spanId: hash(`${runId} ${key}`),
      start,
      end,
    };
  for (const delegation of delegations.values()) yield* subagent(store, stretch, delegation, place, options);
}

async function* subagent(
  store: Store,
  { since, mark }: Stretch,
  { id, call }: Delegation,
  place: Place,
  options: SpanOptions,
): AsyncGenerator<Span> {
  const child = await store.describe(id);
  const began = child?.startTime.getTime() ?? NaN;
  // The call was refused, or its turn has more than one stretch and it ran in another.
  if (!child || !(since.time <= began && began <= mark.time)) return;
  for await (const span of readSpans(store, child, 'run', options, place)) {
    const isItsAgent = span.parentId === place.parentId;
    yield isItsAgent ? { ...span, attributes: { ...span.attributes, 'gen_ai.tool.call.id': call.id } } : span;
  }
}

/** A run that began under 0.1.0 does not know its first execution. */
function originOf({ state, journal }: Stretch): Execution {
  if (!state) return journal.execution;
  const id = runOf(journal.execution.workflowId);
  return state.origin ?? { workflowId: id, runId: id };
}

const invocationId = (origin: Execution, workflowId: string, endings = 0) =>
  hash(`${origin.runId} ${workflowId} ${endings}`);

const agentSpanId = (stretch: Stretch) =>
  invocationId(originOf(stretch), stretch.journal.execution.workflowId, stretch.mark.endings);

/** Invocations go under the run's caller. With none, the first is the root, and the later ones go under it. */
function placeOf(stretch: Stretch): Place {
  const caller = traceparentIn(stretch.state ?? stretch.input);
  const [, traceId, parentId] = caller?.split('-') ?? [];
  if (traceId) return { traceId, parentId, caller };
  const origin = originOf(stretch);
  return { traceId: hash(origin.runId, 32), parentId: invocationId(origin, origin.workflowId) };
}
