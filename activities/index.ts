import { activityInfo, getClient } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { messageOf, UsageError } from '../src/core/errors';
import type { Activities } from '../src/core/protocol';
import { failed } from '../src/core/report';
import { cut, sizeOf } from '../src/core/text';
import { isToolFailure } from '../src/define';
import { requestLoan } from '../src/temporal/pools';
import { effectsOf } from '../src/temporal/recover';
import { readRun } from '../src/temporal/runs';
import { makeSearchable } from '../src/temporal/search-attributes';
import type { Agents } from './agents';
import { beating, currentRun, here, refuseReset } from './attempt';
import { Contexts } from './contexts';
import { freeze } from './freeze';
import { Sessions } from './mcp/sessions';
import { modelActivities, type ModelOptions } from './model';
import { check } from './schemas';
import { redactor } from './secrets';
import { toolActivities } from './tool';

/** The activities of one worker process, and what they hold. */
export interface Runtime {
  activities: Activities;
  /** Called when a run needs the pools' task queue to be served. */
  onPoolUse?: () => void;
  /** Loads what the first model call would otherwise have to. */
  warmUp(): void;
  close(): Promise<void>;
}

/** The report carries both the text and the output in one payload. */
const MAX_OUTPUT_BYTES = 512 * 1024;

export function buildRuntime(
  agents: Agents,
  { client, onText }: Pick<ModelOptions, 'client' | 'onText'>,
): Runtime {
  const contexts = new Contexts();
  const sessions = new Sessions();
  const searchable = new LRUCache<string, boolean>({
    max: 10,
    ttl: 60_000,
    fetchMethod: () => makeSearchable(getClient()),
  });
  const servers = [...agents.values()].flatMap(({ mcpServers }) => [...mcpServers.values()]);
  const redact = redactor([client.apiKey, client.authToken, ...servers.flatMap(({ secrets }) => secrets)]);

  const activities: Activities = {
    ...modelActivities({ client, contexts, redact, onText }),
    ...toolActivities({ agents, contexts, sessions, redact }),

    freezeAgent: (input) =>
      beating(async () => {
        refuseReset(input);
        try {
          return await freeze(
            { agents, contexts, sessions, searchable: await searchable.forceFetch(activityInfo().namespace) },
            input,
          );
        } catch (error) {
          void sessions.close(currentRun());
          if (error instanceof UsageError) return { ending: failed('validation', error.message) };
          if (isToolFailure(error)) return { ending: failed(error.errorClass ?? 'unknown', error.message) };
          throw error;
        }
      }),

    checkOutput: ({ agent, text }) =>
      beating(async () => {
        const schema = agents.get(agent)?.output?.schema;
        try {
          const json: unknown = JSON.parse(text.replace(/^\s*```(json)?|```\s*$/g, ''));
          const output = schema ? await check(schema, json) : json;
          return sizeOf(output) > MAX_OUTPUT_BYTES ? { problem: 'It is over 512 KB.' } : { output };
        } catch (error) {
          return { problem: cut(messageOf(error), 2000) };
        }
      }),

    copyContext: (request) => contexts.copyPage(request),

    // Its input is the record, and Temporal has stored that already.
    recordMilestone: ({ checkpoint, state }) => {
      if (state) {
        contexts.forget(here().runId);
        void sessions.close(currentRun());
      }
      refuseReset(checkpoint);
      return Promise.resolve();
    },

    readReport: ({ id }) => beating(async () => (await readRun(getClient(), id)).report),

    readEffects: ({ id }) => beating(() => effectsOf(getClient(), id)),

    // An activity, not a signal from the workflow, so that a reset execution cannot hand back money that is spent.
    borrow: ({ runId, pool, request }) =>
      beating(() => {
        refuseReset({ runId });
        runtime.onPoolUse?.();
        return requestLoan(getClient(), pool, request);
      }),
  };

  const runtime: Runtime = {
    activities,
    // Both the SDK and Node's fetch load when they are first touched.
    warmUp: () => void [client.messages, Response],
    async close() {
      const tools = [...agents.values()].flatMap((agent) => [...agent.tools.values()]);
      await Promise.allSettled([
        sessions.close(),
        ...tools.map((tool) => Promise.resolve().then(tool.close)),
      ]);
    },
  };
  return runtime;
}
