// Each cloud's client fits, from an ES module.
import type { AnthropicAws } from '@anthropic-ai/aws-sdk';
import type { AnthropicBedrock, AnthropicBedrockMantle } from '@anthropic-ai/bedrock-sdk';
import type { AnthropicFoundry } from '@anthropic-ai/foundry-sdk';
import type { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { createWorker } from 'loopfuse/worker';

declare const clients: [
  AnthropicAws,
  AnthropicBedrock,
  AnthropicBedrockMantle,
  AnthropicVertex,
  AnthropicFoundry,
];
const agents = {
  name: 'a',
  model: 'claude-opus-5',
  prices: { input: 1, output: 5, longPrompt: { overTokens: 1000, input: 2, output: 9 } },
};

export const workers = clients.map((anthropic) => createWorker({ agents, anthropic }));
