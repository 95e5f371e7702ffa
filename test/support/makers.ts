// Each maker's real adapter, pointed at a scripted model.
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';

/** By the format that it speaks. Each takes a `ScriptedModel`, or `{ fetch }` for one in this process. */
export const MAKERS = {
  responses: (server, id = 'gpt-5.6') => createOpenAI(settings(server, 'v1'))(id),
  chat: (server, id = 'local-model') =>
    createOpenAICompatible({ name: 'local', includeUsage: true, ...settings(server, 'v1') })(id),
  gemini: (server, id = 'gemini-3.8-flash') => {
    // Gemini's calls have no ids, and random ones would keep a seed from replaying.
    const generateId = () => `g${(server.ids = (server.ids ?? 0) + 1)}`;
    return createGoogleGenerativeAI({ ...settings(server, 'v1beta'), generateId })(id);
  },
};

const settings = ({ url = 'http://127.0.0.1', fetch = undefined }, version) => ({
  baseURL: `${url}/${version}`,
  apiKey: 'scripted-model-dummy-key',
  fetch,
});
