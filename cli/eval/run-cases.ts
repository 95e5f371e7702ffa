// Runs cases together, each as often as asked.
import pLimit from 'p-limit';
import type { Agent } from '../../src/agent/define';
import { judge } from '../../src/cases/judge';
import { playCase } from '../../src/cases/play';
import { newId } from '../../src/client/start';
import { formatUsd } from '../../src/core/budget/money';
import { messageOf } from '../../src/core/errors';
import { isPoolStop } from '../../src/core/run/limits';
import type { Store } from '../../src/history/store';
import type { Rehearsal } from '../../src/testing/rehearsal';
import { withBudget } from './budget';
import type { Baseline, NamedCase } from './files';
import { outcomeOf, scoreOf, type Outcome, type Trial } from './scores';

export interface Job {
  given: NamedCase;
  agent: Agent;
}

export interface EvalOptions {
  store: Store;
  taskQueue: string;
  /** The one that stands between the worker and its tools. */
  rehearsal: Rehearsal;
  maxUsd: number;
  repeat: number;
  concurrency: number;
  baseline: Baseline;
  /** Cancels the runs under way, and starts no more. */
  signal: AbortSignal;
  onTrial: (name: string, trial: Trial) => void;
}

const failed = (problem: string): Trial => ({ problems: [problem], refused: [] });

export function runCases(jobs: Job[], options: EvalOptions): Promise<Outcome> {
  const { store, maxUsd, repeat, concurrency, baseline, signal, onTrial } = options;
  const runs = jobs.flatMap(({ agent }) => Array<Agent>(repeat).fill(agent));

  return withBudget(store, maxUsd, runs, async ({ pool, mostAtOnce }) => {
    async function repeated(job: Job): Promise<Trial[]> {
      const trials = [];
      while (trials.length < repeat && !signal.aborted) {
        const trial = await runOnce(job, pool, options).catch((error) => failed(messageOf(error)));
        trials.push(trial);
        onTrial(job.given.name, trial);
      }
      return [...trials, ...Array<Trial>(repeat - trials.length).fill(failed('interrupted'))];
    }

    const inTurn = pLimit(Math.min(concurrency, mostAtOnce));
    const trials = await Promise.all(jobs.map((job) => inTurn(repeated, job)));
    const scores = jobs.map(({ given }, at) => scoreOf(given.name, trials[at]!, baseline));
    return outcomeOf(scores, trials.flat());
  });
}

async function runOnce(
  { given, agent }: Job,
  pool: string | undefined,
  { store, taskQueue, rehearsal, maxUsd, signal }: EvalOptions,
): Promise<Trial> {
  const id = newId(agent.name);
  rehearsal.begin(id, given);
  const report = await playCase(store, agent, given, { id, taskQueue, pool, signal });
  if (signal.aborted && report.status === 'cancelled') return { ...failed('interrupted'), report };
  // A run that the total budget cut short proves nothing, whatever status the case expects.
  if (isPoolStop(report))
    return { ...failed(`the total budget of ${formatUsd(maxUsd)} ran out; raise --max-usd`), report };
  const { problems, refused } = await judge(store, given, report);
  return { report, problems, refused };
}
