import type Anthropic from '@anthropic-ai/sdk';
import type { ModelClient } from '../activities/model/client';
import { UsageError } from '../src/core/errors';
import { setting } from '../src/environment';

/** Checks the settings at once, and loads the SDK, which takes a quarter of a second, at its first use. */
export function clientFromEnvironment(): ModelClient {
  const [apiKey, authToken] = [setting('ANTHROPIC_API_KEY'), setting('ANTHROPIC_AUTH_TOKEN')];
  const baseURL = setting('ANTHROPIC_BASE_URL');
  const key = apiKey ?? authToken;
  if (!key) throw new UsageError('No Anthropic API key is set: put yours in ANTHROPIC_API_KEY.');
  if (!/^[!-~]+$/.test(key)) {
    throw new UsageError(
      'The Anthropic API key holds a space or a character that no key has: copy it into ANTHROPIC_API_KEY again.',
    );
  }
  if (baseURL && !(/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL))) {
    throw new UsageError('ANTHROPIC_BASE_URL is not a URL: start it with https://, or unset it.');
  }

  let client: Anthropic | undefined;
  return {
    apiKey,
    authToken,
    baseURL,
    get messages() {
      // eslint-disable-next-line @typescript-eslint/no-require-imports
      const sdk = require('@anthropic-ai/sdk') as typeof import('@anthropic-ai/sdk');
      client ??= new sdk.Anthropic({
        ...(apiKey ? { apiKey } : { authToken }),
        baseURL,
        maxRetries: 0,
        openTelemetry: false,
      });
      return client.messages;
    },
  };
}
