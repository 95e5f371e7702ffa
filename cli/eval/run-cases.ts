// Runs cases together, each as often as asked, on one model after another.
import pLimit from 'p-limit';
import type { Agent } from '../../src/agent/define';
import { judge } from '../../src/cases/judge';
import { playCase } from '../../src/cases/play';
import { newId } from '../../src/client/start';
import { formatNano, formatUsd, toNano, toUsd, type Nano } from '../../src/core/budget/money';
import { messageOf } from '../../src/core/errors';
import { isPoolStop } from '../../src/core/run/limits';
import type { Store } from '../../src/history/store';
import type { Rehearsal } from '../../src/testing/rehearsal';
import { withBudget } from './budget';
import type { Entrant, Job } from './entrants';
import type { Baseline } from './files';
import { outcomeOf, spentOn, type Outcome, type Result, type Trial } from './scores';

export interface EvalOptions {
  store: Store;
  /** The one that stands between the workers and their tools. */
  rehearsal: Rehearsal;
  maxUsd: number;
  repeat: number;
  concurrency: number;
  baseline: Baseline;
  /** Cancels the runs under way, and starts no more. */
  signal: AbortSignal;
  onTrial: (about: { name: string; model?: string }, trial: Trial) => void;
}

const failed = (problem: string): Trial => ({ problems: [problem], refused: [] });
const cutShort = (problem: string): Trial => ({ ...failed(problem), isCutShort: true });

/** Each model may spend an equal share of what is left. The cheapest go first, since they leave the most. */
export async function runCases(entrants: Entrant[], options: EvalOptions): Promise<Outcome> {
  const results = new Map<Entrant, Result[]>();
  let left = toNano(options.maxUsd);
  for (const entrant of entrants.toSorted((a, b) => a.price - b.price)) {
    const share = Math.floor(left / (entrants.length - results.size));
    const what = entrants.length > 1 ? `its share, ${formatNano(share)}, of the` : 'the';
    const short = `${what} total budget of ${formatUsd(options.maxUsd)} ran out; raise --max-usd`;
    const own = await runEntrant(entrant, share, short, options);
    results.set(entrant, own);
    const trials = own.flatMap(({ trials }) => trials);
    // A run without a report may have spent anything.
    left -= trials.every(({ report }) => report) ? Math.min(share, spentOn(trials)) : share;
  }
  const inOrder = entrants.flatMap((entrant) => results.get(entrant)!);
  return outcomeOf(inOrder, options.baseline);
}

function runEntrant({ model, jobs }: Entrant, share: Nano, short: string, options: EvalOptions) {
  const { store, repeat, concurrency, signal, onTrial } = options;
  const runs = jobs.flatMap(({ agent }) => Array<Agent>(repeat).fill(agent));

  return withBudget(store, toUsd(share), runs, ({ pool, mostAtOnce }) => {
    async function repeated(job: Job): Promise<Result> {
      const about = { name: job.given.name, model };
      const trials = [];
      while (trials.length < repeat && !signal.aborted) {
        const trial = await runOnce(job, pool, short, options).catch((error) => failed(messageOf(error)));
        trials.push(trial);
        onTrial(about, trial);
      }
      const rest = Array<Trial>(repeat - trials.length).fill(cutShort('interrupted'));
      return { ...about, trials: [...trials, ...rest] };
    }

    const inTurn = pLimit(Math.min(concurrency, mostAtOnce));
    return Promise.all(jobs.map((job) => inTurn(repeated, job)));
  });
}

async function runOnce(
  { given, agent, taskQueue }: Job,
  pool: string | undefined,
  short: string,
  { store, rehearsal, signal }: EvalOptions,
): Promise<Trial> {
  const id = newId(agent.name);
  rehearsal.begin(id, given);
  const report = await playCase(store, agent, given, { id, taskQueue, pool, signal });
  if (signal.aborted && report.status === 'cancelled') return { ...cutShort('interrupted'), report };
  // A run that the total budget cut short proves nothing, whatever status the case expects.
  if (isPoolStop(report)) return { ...cutShort(short), report };
  const { problems, refused } = await judge(store, given, report).catch((error) => failed(messageOf(error)));
  return { report, problems, refused };
}
