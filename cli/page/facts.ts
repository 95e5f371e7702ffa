// Everything that the page tells, read from the store.
import { listRuns, type ListedRun } from '../../src/client/list';
import { sha256 } from '../../src/history/files/files';
import {
  readTimeline,
  type Timeline,
  type TimelineCall,
  type TimelineReply,
} from '../../src/history/run/timeline';
import type { Store } from '../../src/history/store';
import { readImages, type Images } from './blocks';
import { outcomeOf, type Outcome } from './outcome';

export const MOST_LISTED = 100;

export interface Facts extends Timeline {
  replies: TimelineReply[];
  /** `sameAs` is the first turn in which the same tool gave the same result. */
  outcomes: Map<TimelineCall, Outcome & { sameAs?: number }>;
  /** The turns that the diagnosis cites. */
  cited: number[];
  images: Images;
  subagents: ListedRun[];
  forks: ListedRun[];
}

export async function readFacts(store: Store, id: string): Promise<Facts> {
  const timeline = await readTimeline(store, id);
  const { report, state, moments } = timeline;
  const replies = moments.flatMap((moment) => ('reply' in moment ? moment.reply : []));
  const delegates = state?.rules.tools.some(({ subagent }) => subagent);
  return {
    ...timeline,
    replies,
    outcomes: outcomesOf(replies),
    cited: report.diagnosis?.turns ?? [],
    images: await readImages(store, timeline),
    subagents: delegates ? await listRuns(store, { parent: report.id, limit: MOST_LISTED }) : [],
    forks: await listRuns(store, { forkOf: report.id, limit: MOST_LISTED }),
  };
}

function outcomesOf(replies: TimelineReply[]): Facts['outcomes'] {
  const outcomes: Facts['outcomes'] = new Map();
  const firstSeen = new Map<string, number>();
  for (const { turn, calls } of replies) {
    for (const call of calls) {
      const outcome = outcomeOf(call);
      if (!outcome) continue;
      const key = sha256(Buffer.from(JSON.stringify([call.name, outcome.text, call.sent?.attached])));
      const first = firstSeen.get(key) ?? turn;
      firstSeen.set(key, first);
      outcomes.set(call, { ...outcome, sameAs: first < turn && outcome.tone !== 'held' ? first : undefined });
    }
  }
  return outcomes;
}
