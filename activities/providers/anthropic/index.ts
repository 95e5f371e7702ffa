// Claude, through Anthropic's SDK or that of a cloud.
import { capabilitiesOf } from '../../../src/agent/provider';
import { DEFAULT_BOUNDS } from '../../../src/core/transcript/messages';
import type { Allowance, Provider } from '../provider';
import { batchApi } from './batches';
import { requestOptions, type ModelClient } from './client';
import { modelFault } from './faults';
import { cacheMarks, send } from './messages';

const ANTHROPIC = 'https://api.anthropic.com';
const ALLOWANCES = ['requests', 'tokens', 'input-tokens', 'output-tokens'];

/** `client.messages` may load the SDK, so it is not touched before it is needed. */
export function anthropicProvider(client: ModelClient): Provider {
  const { baseURL = ANTHROPIC } = client;
  // The rest of a URL may hold a password.
  const origin = URL.canParse(baseURL) ? new URL(baseURL).origin : ANTHROPIC;
  return {
    send: (request, options) => send(client, request, options),
    fault: (error, now, sentTo) => modelFault(error, now, sentTo ? capabilitiesOf(client, sentTo) : {}),
    bounds: DEFAULT_BOUNDS,
    capabilities: (model) => capabilitiesOf(client, model),
    secrets: [client.apiKey, client.authToken],
    origin: origin === ANTHROPIC ? undefined : origin,
    count: async (body, { timeoutMs, signal }) =>
      (
        await client.messages.countTokens?.(
          { ...body, model: countedAs(client, body.model) },
          { ...requestOptions(client, timeoutMs), signal },
        )
      )?.input_tokens,
    get batches() {
      const { batches } = client.messages;
      return batches && capabilitiesOf(client).batches ? batchApi(client, batches) : undefined;
    },
    rateLimits: (headers) => ALLOWANCES.map((name) => allowanceIn(headers, name)),
    cacheMarks: (request) => cacheMarks(client, request),
    warmUp: () => void client.messages,
  };
}

/** Bedrock counts for a model, and not for the profile that routes to it across regions. */
const countedAs = (client: ModelClient, model: string) =>
  capabilitiesOf(client).cloud === 'bedrock' ? model.replace(/^[a-z-]+\.(?=anthropic\.)/, '') : model;

function allowanceIn(headers: Headers, name: string): Allowance {
  const read = (field: string) => headers.get(`anthropic-ratelimit-${name}-${field}`) ?? 'absent';
  return {
    unit: name === 'requests' ? name : 'tokens',
    limit: Number(read('limit')),
    left: Number(read('remaining')),
    fullAt: Date.parse(read('reset')),
  };
}
