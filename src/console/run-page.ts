// Everything that a run's page tells, read from the store.
import { listRuns, type ListOptions } from '../client/list';
import { MB } from '../core/files/attachments';
import { withoutHeld } from '../core/run/display';
import { causeOf } from '../core/run/facts';
import type { Labels } from '../core/run/labels';
import { said, type Said } from '../core/run/report';
import { asWritten } from '../core/transcript/authors';
import { blocksOf, textOf } from '../core/transcript/messages';
import { deferredByName, isDeferred } from '../core/transcript/tool-references';
import { findFile } from '../history/files/files';
import { isJobView, type JobView } from '../history/job/jobs';
import type { RunView } from '../history/run/runs';
import { readTimeline, type Timeline } from '../history/run/timeline';
import type { Store } from '../history/store';
import { withChanges } from './changes';
import { entriesOf, isNote } from './entries';
import type { Entry, Part, Relative, RunPage } from './shapes';

const MOST_RELATIVES = 100;
/** So that a saved page can still be sent by mail. */
const MOST_IMAGE_BYTES = 10 * MB;

/** With `labels`, it tells nothing of the runs that lack them. */
export async function readRunPage(store: Store, view: RunView | JobView, labels?: Labels): Promise<RunPage> {
  const isAlive = view.description.status === 'RUNNING';
  const told = labels ? withoutPoolFigures : <Some>(some: Some) => some;
  if (isJobView(view)) return { ...NO_STORY, kind: 'job', report: told(view.report), isAlive };

  const read = await readTimeline(store, view.report.id);
  const timeline = {
    ...read,
    report: told(read.report),
    moments: read.moments.map((moment) => ('step' in moment ? { step: told(moment.step) } : moment)),
  };
  const { report, state, moments, whole, prompt, taskLine } = timeline;
  const relatives = async (filter: ListOptions): Promise<Relative[]> =>
    (await listRuns(store, { ...filter, labels, limit: MOST_RELATIVES }))
      .map(({ id, status, reason, turns, spend, forkOf }) => ({ id, status, reason, turns, spend, forkOf }))
      .sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
  const entries = entriesOf(timeline);
  const first = whole && !report.forkOf ? moments.find((moment) => 'message' in moment)?.message : undefined;
  return {
    report,
    kind: state?.conversation?.idles ? 'conversation' : 'run',
    hasBegun: state !== undefined,
    isAlive,
    whole,
    task: (first && !isNote(first) && textOf(asWritten(first))) || taskLine,
    startedAt: whole ? moments.find((moment) => 'step' in moment)?.step.time : undefined,
    parent: state?.parent,
    instructions: blocksOf(prompt?.system)
      .map((block) => textOf([block]))
      .join('\n\n'),
    tools: (prompt?.tools ?? [])
      .filter((tool) => !isDeferred(tool))
      .map((tool) => ({
        name: String(tool.name ?? tool.type),
        description: 'description' in tool ? tool.description : undefined,
      })),
    deferred: [...deferredByName(prompt?.tools).keys()],
    entries: state?.files ? await withChanges(store, report.id, state.files, entries) : entries,
    plot: plotOf(timeline),
    subagents: state?.rules.tools.some(({ subagent }) => subagent)
      ? await relatives({ parent: report.id })
      : [],
    forks: await relatives({ forkOf: report.id }),
  };
}

/** What a pool has left tells what others have spent. */
function withoutPoolFigures<Some extends Said>(some: Some): Some {
  if (causeOf(some.fact).code !== 'pool-short') return some;
  return { ...some, ...said({ code: 'pool-short', recorded: 'The budget that it shares has run out.' }) };
}

/** A job's items have pages of their own. */
const NO_STORY = {
  hasBegun: true,
  whole: true,
  tools: [],
  deferred: [],
  entries: [],
  plot: { points: [], warned: [], compacted: [] },
  subagents: [],
  forks: [],
} satisfies Partial<RunPage>;

function plotOf({ report: { turns, spend }, moments, whole }: Timeline): RunPage['plot'] {
  const steps = moments.flatMap((moment) => ('step' in moment ? moment.step : []));
  const spent = new Map(
    steps.map((step) => [Math.min(step.loop_iteration, turns), withoutHeld(step.spend.usd, step.spend)]),
  );
  spent.set(turns, withoutHeld(spend.usd, spend));
  if (whole) spent.set(0, 0);
  return {
    points: [...spent].sort(([a], [b]) => a - b),
    warned: steps.flatMap((step) =>
      step.kind === 'tool' && step.decision === 'warn' ? step.loop_iteration : [],
    ),
    compacted: moments.flatMap((moment) =>
      'reply' in moment && moment.reply.purpose === 'summary' && moment.reply.kept
        ? moment.reply.turn - 1
        : [],
    ),
  };
}

function givenIn(entry: Entry): Part[] {
  if (entry.kind === 'message') return entry.parts;
  return entry.kind === 'turn' ? entry.calls.flatMap(({ result }) => result?.files ?? []) : [];
}

/** Puts the images into the page itself, as far as there is room. */
export async function embedImages(store: Store, { report, entries }: RunPage): Promise<void> {
  let room = MOST_IMAGE_BYTES;
  for (const part of entries.flatMap(givenIn)) {
    if (part.kind !== 'file' || !part.isImage || part.bytes === undefined) continue;
    if (part.bytes > room) {
      part.data = undefined;
      continue;
    }
    room -= part.bytes;
    if (part.sha256) part.data = (await findFile(store, report.id, part.sha256))?.toString('base64');
  }
}
