// The one place that tells the services behind a model apart. All other code asks what a service can do.
import { cloudId } from '../core/budget/model-ids';
import { MB } from '../core/files/attachments';
import type { Bounds } from '../core/transcript/messages';

type Cloud = 'bedrock' | 'vertex' | 'foundry';

export interface Capabilities {
  /** For traces and messages. Undefined for Anthropic's own API, or a gateway to it. */
  cloud?: Cloud;
  /** It charges a premium for keeping requests in a region. */
  regional?: boolean;
  /** How long a stream may be silent by default. Without pings, a model that thinks looks like a dead connection. */
  idleMs: number;
  /** An image above this is sent as a smaller copy. */
  imageBytes?: number;
  /** Where a request may hold less than on Anthropic's own API. */
  bounds?: Partial<Bounds>;
  /** Advice for when it refuses to count a prompt. */
  ifUncounted?: string;
  batches?: boolean;
  /** It puts a cache mark at the end of a request itself, if asked. */
  automaticCache?: boolean;
  /** It turns requests down in a form of its own, before they reach the model. */
  ownErrors?: boolean;
  /** A 401 makes the client drop its token, and the next request gets a new one. */
  refreshesTokens?: boolean;
}

const ANTHROPIC: Capabilities = { idleMs: 90_000, batches: true, automaticCache: true };

/** The limit of 5 MB for an image is on its base64. */
const RESOLD: Capabilities = { idleMs: 900_000, imageBytes: 3.75 * MB, ownErrors: true };

const CLOUDS: Record<Cloud, Capabilities> = {
  // It takes 20 MB a request.
  bedrock: {
    ...RESOLD,
    bounds: { pdfsAreImages: true, requestBytes: 18 * MB },
    ifUncounted: 'Only AnthropicBedrockMantle counts for a model that is served only across regions.',
  },
  vertex: { ...RESOLD, bounds: { pdfsAreImages: true } },
  foundry: { idleMs: 90_000, ownErrors: true },
};

/** By the client's fields and not its class, since the clouds' SDKs are the user's own dependencies. */
export function capabilitiesOf(client: object = {}, model = ''): Capabilities {
  const id = cloudId(model);
  const { region, apiKey, authToken } = client as Record<string, unknown>;
  const on = (cloud: Cloud, regional?: boolean) => ({ ...CLOUDS[cloud], cloud, regional });
  if ('projectId' in client && 'region' in client) return on('vertex', region !== 'global');
  // Claude Platform on AWS is Anthropic's own API, behind AWS's sign-in.
  if ('awsRegion' in client && 'workspaceId' in client) return { ...ANTHROPIC, ownErrors: true };
  if ('awsRegion' in client || model.startsWith('arn:aws')) return on('bedrock', id?.regional ?? true);
  if ('resource' in client) return on('foundry');
  // Through a gateway there is only the id to go by, and a region that is not known may be a dear one.
  if (id) return on(id.cloud, id.regional ?? true);
  return { ...ANTHROPIC, refreshesTokens: 'credentials' in client && !apiKey && !authToken };
}
