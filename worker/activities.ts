import Anthropic from '@anthropic-ai/sdk';
import { buildActivities } from '../activities';
import { compileAgents } from '../activities/agents';
import type { ModelClient } from '../activities/model';
import { UsageError } from '../src/core/errors';
import { activityType, type Activities, type LiveText } from '../src/core/protocol';
import type { Agent } from '../src/define';

export interface ActivityOptions {
  agents: Agent | Agent[];
  /** Your own client, such as for Bedrock, Vertex or a gateway. Its retries are not used. */
  anthropic?: ModelClient;
  /** Called with each piece of text as a model streams it. */
  onText?: (piece: LiveText) => void;
}

/** The activities to add to a Temporal worker that you already have. Throws if an agent is invalid. */
export function createActivities({ agents, anthropic, onText }: ActivityOptions): object {
  const compiled = compileAgents([agents].flat());
  return registered(buildActivities(compiled, { client: anthropic ?? clientFromEnvironment(), onText }));
}

export function registered(activities: Activities): object {
  return Object.fromEntries(
    Object.entries(activities).map(([name, activity]) => [activityType(name), activity]),
  );
}

function clientFromEnvironment(): Anthropic {
  const client = new Anthropic({ maxRetries: 0 });
  const key = client.apiKey || client.authToken;
  if (!key) throw new UsageError('No Anthropic API key is set: put yours in ANTHROPIC_API_KEY.');
  if (!/^[!-~]+$/.test(key)) {
    throw new UsageError(
      'The Anthropic API key holds a space or a character that no key has: copy it into ANTHROPIC_API_KEY again.',
    );
  }
  if (!/^https?:\/\//i.test(client.baseURL) || !URL.canParse(client.baseURL)) {
    throw new UsageError('ANTHROPIC_BASE_URL is not a URL: start it with https://, or unset it.');
  }
  return client;
}
