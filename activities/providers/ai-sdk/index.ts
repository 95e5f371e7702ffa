// Any language model of the AI SDK, of specification v3 or v4.
import type { Provider } from '../provider';
import { keysOf } from './connection';
import { modelFault, outputLimitIn } from './faults';
import { send } from './send';
import type { LanguageModel, Options } from './specification';
import { boundsFor, targetOf } from './target';
import { boundWithPdfs } from './tokens';

/** These APIs send no pings, so a model that thinks looks like a dead connection. */
const IDLE_MS = 900_000;

const MAKERS_HOSTS = ['api.openai.com', 'generativelanguage.googleapis.com', 'openrouter.ai'];

export function aiSdkProvider(model: LanguageModel, providerOptions?: Options): Provider {
  const target = targetOf(model);
  const { address } = target;
  const secrets = keysOf(model);
  /** The most that the model can write, once it has refused a higher cap. */
  let outputLimit = Infinity;
  return {
    send(request, options) {
      const maxTokens = Math.min(request.maxTokens, outputLimit);
      return send(target, providerOptions, { ...request, maxTokens }, options);
    },
    fault(error, now) {
      const fault = modelFault(error, now, target, secrets);
      const limit = outputLimitIn(error, fault);
      if (limit === undefined) return fault;
      outputLimit = Math.min(outputLimit, limit);
      return { ...fault, errorClass: 'transient', tooLong: false };
    },
    bounds: boundsFor(target),
    capabilities: () => ({ idleMs: IDLE_MS }),
    secrets,
    origin: address && !MAKERS_HOSTS.includes(address.hostname) ? address.origin : undefined,
    count: (body) => Promise.resolve(boundWithPdfs(body, target)),
  };
}
