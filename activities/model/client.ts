import type Anthropic from '@anthropic-ai/sdk';

/** What is needed of a client, so that those for Bedrock and Vertex fit too. */
export interface ModelClient {
  messages: Pick<Anthropic['messages'], 'stream'> & Partial<Pick<Anthropic['messages'], 'countTokens'>>;
  apiKey?: string | null;
  authToken?: string | null;
}
