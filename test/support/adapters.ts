// The AI SDK's real adapters in both specifications, in front of replies that are written out.
import { aiSdkProvider } from '../../activities/providers/ai-sdk';
import { completePrice } from '../../src/core/budget/prices';

const PACKAGES = {
  v3: ['@ai-sdk/openai', '@ai-sdk/google', '@ai-sdk/openai-compatible'],
  v4: ['ai-sdk-openai-v4', 'ai-sdk-google-v4', 'ai-sdk-compatible-v4'],
};

/** Those of v4 are ES modules, which Node can require from 20.19. */
export const VERSIONS = globalThis.nodeRequire ? ['v3', 'v4'] : ['v3'];
const load = globalThis.nodeRequire ?? require;

export const KEY = 'dummy-key-0123456789';
export const PRICE = completePrice({ input: 1, output: 10 });

export function modelOf(version, kind, fetch, id = undefined, apiKey = KEY) {
  const [openai, google, compatible] = PACKAGES[version];
  const settings = { baseURL: 'http://127.0.0.1/v1', apiKey, fetch };
  return {
    responses: () => load(openai).createOpenAI(settings)(id ?? 'gpt-5.6'),
    chat: () =>
      load(openai)
        .createOpenAI(settings)
        .chat(id ?? 'gpt-4.1'),
    gemini: () => load(google).createGoogleGenerativeAI(settings)(id ?? 'gemini-3.8-flash'),
    compatible: () =>
      load(compatible).createOpenAICompatible({ name: 'my-server', ...settings })(id ?? 'qwen'),
    router: () => load(compatible).createOpenAICompatible({ name: 'openrouter', ...settings })(id ?? 'a/b'),
    openrouter: () => load('@openrouter/ai-sdk-provider').createOpenRouter(settings)(id ?? 'a/b'),
  }[kind]();
}

export const events = (...chunks) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('');
export const streamed = (body) => new Response(body, { headers: { 'content-type': 'text/event-stream' } });

/** `ask` makes one attempt, which the server answers with `reply`, and gives its completion or its `fault`. */
export function served(
  version,
  kind,
  { id = undefined, key = KEY, options = undefined, wrap = (model) => model } = {},
) {
  const sent = [];
  let answer;
  const fetch = async (url, { body }) => (sent.push(JSON.parse(body)), answer());
  const provider = aiSdkProvider(wrap(modelOf(version, kind, fetch, id, key)), options);

  async function ask(reply, body = {}, { idleMs = 60_000, ...request } = {}) {
    answer = typeof reply === 'string' ? () => streamed(reply) : reply;
    let heard = '';
    const messages = [{ role: 'user', content: 'Go.' }];
    try {
      const completion = await provider.send(
        { body: { model: 'm', messages, ...body }, maxTokens: 4096, price: PRICE, cache: {}, ...request },
        { signal: new AbortController().signal, idleMs, onStart() {}, onText: (text) => (heard += text) },
      );
      return { ...JSON.parse(JSON.stringify(completion)), heard };
    } catch (error) {
      return { fault: provider.fault(error, 0, 'm') };
    }
  }
  return { ask, sent, provider };
}
