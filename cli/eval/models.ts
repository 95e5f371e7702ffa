// The agents of an eval on the models that `--model` names.
import { compileAgents } from '../../src/agent/compile-agent';
import type { Agent, Escalation } from '../../src/agent/define';
import { isNamed, resolveNamed } from '../../src/agent/escalate';
import { resolveModel, type Model } from '../../src/agent/models';

type Definition = Escalation & { model: Model };

/** Each model that the agent names, with the prices and the effort that were given for it. */
function definitionsIn(agent: Agent): Definition[] {
  const { fallbackModel: fallback, escalate = [] } = agent;
  const spare = typeof fallback === 'object' && !('doStream' in fallback) ? fallback : { model: fallback };
  return [agent, ...[escalate].flat(), spare].filter((each): each is Definition => Boolean(each.model));
}

/**
 * The agent with that model alone, so that no other model's work is scored as its own. Its subagents keep theirs.
 * `price` is for putting models in order. Throws for a model that is unknown, or that cannot serve the agent.
 */
export function onModel(agent: Agent, name: string, client?: object): { agent: Agent; price: number } {
  const subject = `Cannot use --model ${name}`;
  const resolved = (given: Definition) => resolveModel(given, { source: agent.name, subject, client });
  compileAgents([agent], client);
  const own = definitionsIn(agent).find((each) => isNamed(resolved(each).route, name));
  const { sdk, route } = own ? resolved(own) : resolveNamed(name, subject, client);
  const changed = {
    ...agent,
    model: own?.model ?? name,
    prices: own?.prices,
    effort: own?.effort,
    fallbackModel: undefined,
    escalate: undefined,
    providerOptions: sdk && agent.providerOptions,
    context: sdk ? { ...agent.context, cache: undefined } : agent.context,
  };
  compileAgents([changed], client);
  return { agent: changed, price: route.price.input + route.price.output };
}
