// Tells an address that was mistyped from a provider that is down: the first has never answered.
import { connectFailure, modelFault, type ModelFault } from '../../src/core/model/faults';
import type { ModelClient } from './client';

const ANTHROPIC = 'https://api.anthropic.com';

const answered = new WeakSet<ModelClient>();

export const noteAnswer = (client: ModelClient): void => void answered.add(client);

/** As `modelFault`, with what this worker knows of the client's address. */
export function faultOf(client: ModelClient, ...failed: Parameters<typeof modelFault>): ModelFault {
  const [fault, failure] = [modelFault(...failed), connectFailure(failed[0])];
  if (!failure) noteAnswer(client);
  const { baseURL = ANTHROPIC } = client;
  // The rest of a URL may hold a password.
  const origin = URL.canParse(baseURL) ? new URL(baseURL).origin : ANTHROPIC;
  return !failure || answered.has(client) || origin === ANTHROPIC
    ? fault
    : { ...fault, unreached: { origin, ...failure } };
}
