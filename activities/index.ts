import { activityInfo, getClient } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { UsageError } from '../src/core/errors';
import type { Activities } from '../src/core/protocol';
import { failed } from '../src/core/report';
import { readRun } from '../src/temporal/runs';
import { makeSearchable } from '../src/temporal/search-attributes';
import type { Agents } from './agents';
import { beating, here, refuseReset } from './attempt';
import { Contexts } from './contexts';
import { freeze } from './freeze';
import { modelActivities, type ModelOptions } from './model';
import { redactor } from './secrets';
import { toolActivities } from './tool';

export function buildActivities(
  agents: Agents,
  { client, onText }: Pick<ModelOptions, 'client' | 'onText'>,
): Activities {
  const contexts = new Contexts();
  const searchable = new LRUCache<string, boolean>({
    max: 10,
    ttl: 60_000,
    fetchMethod: () => makeSearchable(getClient()),
  });
  const redact = redactor([client.apiKey, client.authToken]);
  return {
    ...modelActivities({ client, contexts, redact, onText }),
    ...toolActivities(agents, redact),

    freezeAgent: async (input) => {
      refuseReset(input.runId);
      try {
        return await beating(async () =>
          freeze(agents, contexts, input, await searchable.forceFetch(activityInfo().namespace)),
        );
      } catch (error) {
        if (error instanceof UsageError) return { ending: failed('validation', error.message) };
        throw error;
      }
    },

    copyContext: (request) => contexts.copyPage(request),

    // Its input is the record, and Temporal has stored that already.
    recordMilestone: ({ checkpoint, state }) => {
      if (state) contexts.forget(here().runId);
      refuseReset(checkpoint.runId);
      return Promise.resolve();
    },

    readReport: ({ id }) => beating(async () => (await readRun(getClient(), id)).report),
  };
}
