import { cloudId } from '../core/budget/prices';

/** What loopfuse must know of the service behind a model. */
export interface Provider {
  /** Undefined for Anthropic's own API, or a gateway to it. */
  cloud?: 'bedrock' | 'vertex' | 'foundry';
  /** It charges a premium for keeping requests in a region. */
  regional?: boolean;
}

/** By the client's fields and not its class, since the clouds' SDKs are the user's own dependencies. */
export function providerOf(client: object | undefined, model: string): Provider {
  const id = cloudId(model);
  const fields = (client ?? {}) as Record<string, unknown>;
  if ('projectId' in fields && 'region' in fields)
    return { cloud: 'vertex', regional: fields.region !== 'global' };
  if ('awsRegion' in fields || model.startsWith('arn:aws'))
    return { cloud: 'bedrock', regional: id?.regional ?? true };
  if ('resource' in fields) return { cloud: 'foundry' };
  // Through a gateway there is only the id to go by, and a region that is not known may be a dear one.
  return id ? { cloud: id.cloud, regional: id.regional ?? true } : {};
}

/** These send no pings, so a model that thinks for long looks like a dead connection. */
export const defaultIdleMs = ({ cloud }: Provider): number =>
  cloud === 'bedrock' || cloud === 'vertex' ? 900_000 : 90_000;

/** A 401 makes such a client drop its token, and the next request gets a new one. */
export function refreshesTokens(client: object = {}): boolean {
  const { apiKey, authToken } = client as Record<string, unknown>;
  return 'credentials' in client && !apiKey && !authToken && !providerOf(client, '').cloud;
}
