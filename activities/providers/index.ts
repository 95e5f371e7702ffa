// A worker's providers, and which of them serves a run's route.
import stringify from 'safe-stable-stringify';
import type { Agents } from '../../src/agent/compile-agent';
import { BY_NAME } from '../../src/agent/escalate';
import { makerOf, type ResolvedModel } from '../../src/agent/models';
import { Tokens } from '../../src/agent/secrets';
import { UsageError } from '../../src/core/errors';
import { destinationKey, type Destination } from '../../src/core/model/routes';
import { DEFAULT_BOUNDS } from '../../src/core/transcript/messages';
import { aiSdkProvider } from './ai-sdk';
import { loadModel } from './ai-sdk/load';
import { anthropicProvider } from './anthropic';
import { clientFromEnvironment, type ModelClient } from './anthropic/client';
import type { Provider } from './provider';

export interface ProviderSources {
  /** For Claude. A worker whose agents have no Claude model needs none. */
  client?: ModelClient;
  /** For tests: answers for every model, so that none needs its package or its key, and none is called. */
  provider?: Provider;
}

export class Providers {
  readonly claude?: Provider;
  /** The keys of the models that were named after the worker began. */
  readonly laterKeys = new Tokens();
  private readonly others = new Map<string, Provider>();

  /** Throws for a model whose package or key is missing. */
  constructor(
    agents: Agents,
    private readonly sources: ProviderSources,
  ) {
    const { client, provider: standIn } = sources;
    this.claude = standIn ?? (client && anthropicProvider(client));
    // Agents that have the same model share its provider, and so its gate.
    const made: { sdk: unknown; same?: string; provider: Provider }[] = [];
    for (const model of [...agents.values()].flatMap(({ models }) => models)) {
      const { sdk, route, providerOptions } = model;
      if (!sdk) continue;
      const same = stringify([route.model, providerOptions]);
      const twin = made.find((each) => each.sdk === sdk && each.same === same);
      const provider = twin?.provider ?? (standIn ? playedBy(standIn, model) : providerOf(model));
      made.push({ sdk, same, provider });
      this.others.set(destinationKey(route), provider);
    }
  }

  get all(): Provider[] {
    return [...new Set([this.claude ?? [], ...this.others.values()].flat())];
  }

  /** For a model that a resume names, which no agent need have. Throws if its package or its key is missing. */
  add(model: Pick<ResolvedModel, 'sdk' | 'subject'> & { route: Destination }): void {
    const { sdk, route, subject } = model;
    if (!sdk && !this.claude)
      throw new UsageError(`${subject}: "${route.model}" needs a worker that has ANTHROPIC_API_KEY.`);
    if (typeof sdk !== 'string' || this.others.has(destinationKey(route))) return;
    const provider = this.sources.provider ?? aiSdkProvider(loadModel(sdk, route.model, subject));
    for (const secret of provider.secrets) this.laterKeys.add(secret);
    this.others.set(destinationKey(route), provider);
  }

  for(route: Destination): Provider {
    if (!route.via && this.claude) return this.claude;
    const key = destinationKey(route);
    if (route.via?.source === BY_NAME) this.add({ route, sdk: makerOf(route), subject: 'Cannot go on' });
    if (!this.others.has(key)) this.others.set(key, gone(route.model));
    return this.others.get(key)!;
  }
}

/** Agents without a Claude model need no key. One that is there still serves the runs that began on Claude. */
export function defaultClient(agents: Agents): ModelClient | undefined {
  try {
    return clientFromEnvironment();
  } catch (error) {
    if ([...agents.values()].some(({ models }) => models.some(({ sdk }) => !sdk))) throw error;
    return undefined;
  }
}

function providerOf({ sdk, route, subject, providerOptions }: ResolvedModel): Provider {
  const model = typeof sdk === 'string' ? loadModel(sdk, route.model, subject) : sdk!;
  return aiSdkProvider(model, providerOptions);
}

/** Calls are still reserved for as the real model's would be. */
function playedBy(standIn: Provider, { sdk, route }: ResolvedModel): Provider {
  const named = { specificationVersion: 'v3', provider: route.via!.provider, modelId: route.model };
  const real = aiSdkProvider(typeof sdk === 'object' ? sdk : { ...named, doStream: () => Promise.resolve() });
  return { ...standIn, bounds: real.bounds, count: (body, options) => real.count!(body, options) };
}

/** Stands for a model that a run was frozen with, and that a deploy has since taken from its agent. */
const gone = (model: string): Provider => ({
  send: () => Promise.reject(new Error('gone')),
  count: () => Promise.reject(new Error('gone')),
  fault: () => ({
    errorClass: 'transient',
    message: `This worker's agent no longer has the model "${model}", which the run began with.`,
    unbilled: true,
    outage: true,
    gone: true,
  }),
  bounds: DEFAULT_BOUNDS,
  capabilities: () => ({ idleMs: 0 }),
  secrets: [],
});
