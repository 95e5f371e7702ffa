// The models that a run may go on with: the entries of `escalate`, and any that a person names at a resume.
import { UsageError } from '../core/errors';
import type { ModelRoute } from '../core/run/rules';
import type { Effort } from '../core/transcript/types';
import { modelText, resolveModel, type ModelPlace, type ResolvedModel } from './models';
import type { AgentOptions } from './options';

export type ResolvedEntry = ResolvedModel & { effort?: Effort };

/** An entry that names no model, or the agent's own, has the agent's prices and effort unless it gives others. */
export function resolveEntries(agent: AgentOptions, place: Omit<ModelPlace, 'source'>): ResolvedEntry[] {
  return agent.escalate.map(({ model = agent.model, prices, effort }, at) => {
    const own = model === agent.model ? agent : undefined;
    const source = `${agent.name}.escalate.${at}`;
    const subject = `${place.subject}, escalate`;
    const resolved = resolveModel({ model, prices: prices ?? own?.prices }, { ...place, source, subject });
    return { ...resolved, effort: effort ?? own?.effort };
  });
}

export const isNamed = (route: ModelRoute, name: string): boolean =>
  name === modelText(route) || name === route.model;

/** The source of a model that no agent has. Any worker can make its provider from the route alone. */
export const BY_NAME = 'resume';

export function resolveNamed(model: string, subject: string, client?: object): ResolvedModel {
  try {
    return resolveModel({ model }, { source: BY_NAME, subject, client });
  } catch (error) {
    if (!(error instanceof UsageError) || error.code !== 'no-price') throw error;
    throw new UsageError(`${error.message} Prices go in an entry of the agent's escalate.`);
  }
}
