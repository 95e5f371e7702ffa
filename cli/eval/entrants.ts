// What an eval runs for each model, and the workers that serve it.
import type { ActivitySet } from '../../activities';
import type { Agent } from '../../src/agent/define';
import { newId } from '../../src/client/start';
import { privateQueue } from '../../src/core/ids';
import { pickAgent, type AgentFile } from '../input/load';
import type { NamedCase } from './files';
import { onModel } from './models';

export interface Job {
  given: NamedCase;
  agent: Agent;
  taskQueue: string;
}

export interface Entrant {
  /** Undefined for the agents as they are. */
  model?: string;
  price: number;
  jobs: Job[];
}

export interface Post {
  taskQueue: string;
  activities: ActivitySet;
}

/** Makes every worker's activities now, so that a missing key or package is refused before anything is billed. */
export function entrantsFor(
  file: AgentFile,
  cases: NamedCase[],
  models: string[],
  activitiesOf: (agents: Agent[]) => ActivitySet,
): { entrants: Entrant[]; posts: Post[] } {
  const posts: Post[] = [];
  function queueFor(agents: Agent[]): string {
    const taskQueue = privateQueue(newId('eval'));
    posts.push({ taskQueue, activities: activitiesOf(agents) });
    return taskQueue;
  }
  const picked = cases.map((given) => ({ given, agent: pickAgent(file, given.agent) }));
  if (models.length === 0) {
    const taskQueue = queueFor(file.agents);
    return { entrants: [{ price: 0, jobs: picked.map((job) => ({ ...job, taskQueue })) }], posts };
  }

  const entrants = models.map((model) => {
    // A worker knows an agent by its name, and one that is tested may also be a subagent, on its own model.
    const changed = new Map(
      [...new Set(picked.map(({ agent }) => agent))].map((original) => {
        const { agent, price } = onModel(original, model, file.anthropic);
        return [original, { agent, price, taskQueue: queueFor([agent]) }];
      }),
    );
    const price = Math.max(...[...changed.values()].map(({ price }) => price));
    return { model, price, jobs: picked.map(({ given, agent }) => ({ given, ...changed.get(agent)! })) };
  });
  return { entrants, posts };
}
