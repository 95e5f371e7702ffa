// Whose models an episode runs on.
import { inProcessFetch } from '../../src/testing/in-process/model-client';
import { MAKERS } from '../support/makers';

/** On `mixed`, each deploy changes the maker. */
const PROVIDERS = ['claude', 'responses', 'claude', 'gemini', 'claude', 'chat', 'mixed'];

/** Episodes take turns, unless the seed names one, as `gemini` and `jobs-gemini` do. */
export const providerFor = (seed) =>
  PROVIDERS.find((name) => seed.includes(name)) ?? PROVIDERS[Number(seed.split('.')[1]) % PROVIDERS.length];

/** The first is served at the start, and each deploy brings the next. */
export function modelsOf({ provider, api, world }) {
  const server = { fetch: inProcessFetch(api, world.clock) };
  const byMaker = {
    claude: () => ['claude-sonnet-5-6', 'claude-opus-5-6'],
    responses: () => ['gpt-5.6', 'gpt-5.2'].map((id) => MAKERS.responses(server, id)),
    gemini: () => ['gemini-3.8-flash', 'gemini-3-pro-preview'].map((id) => MAKERS.gemini(server, id)),
    chat: () => ['small', 'large'].map((id) => MAKERS.chat(server, id)),
  };
  if (provider !== 'mixed') return byMaker[provider]();
  const left = Object.values(byMaker).map((models) => models()[0]);
  return [4, 3, 2, 1].flatMap((count) => left.splice(Math.floor(world.random() * count), 1));
}
