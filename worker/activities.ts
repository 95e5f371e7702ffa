import { buildRuntime, type Runtime } from '../activities';
import { compileAgents } from '../activities/agents';
import type { ModelClient } from '../activities/model';
import { activityType, type Activities, type LiveText } from '../src/core/protocol';
import { NOT_REACHED } from '../src/core/results';
import type { Agent } from '../src/define';
import { clientFromEnvironment } from './model-client';

export interface ActivityOptions {
  agents: Agent | Agent[];
  /** Your own client, such as for Bedrock, Vertex or a gateway. Its retries are not used. */
  anthropic?: ModelClient;
  /** Called with each piece of text as a model streams it. */
  onText?: (piece: LiveText) => void;
}

/** The activities to add to a Temporal worker that you already have. Throws if an agent is invalid. */
export function createActivities(options: ActivityOptions): object {
  return registered(createRuntime(options).activities);
}

export function createRuntime({ agents, anthropic, onText }: ActivityOptions): Runtime {
  const compiled = compileAgents([agents].flat());
  return buildRuntime(compiled, { client: anthropic ?? clientFromEnvironment(), onText });
}

/** For closing a cancelled run without its agent. A call that was about to start is turned down. */
export function closingRuntime(): Runtime {
  const runtime = buildRuntime(new Map(), { client: {} as ModelClient });
  const fault = { errorClass: 'worker_lost', message: 'The run is being cancelled.' } as const;
  runtime.activities = {
    ...runtime.activities,
    callModel: () => Promise.resolve({ fault: { ...fault, unbilled: true }, elapsedMs: 0 }),
    countTokens: () => Promise.resolve(null),
    runTool: () => Promise.resolve({ result: NOT_REACHED, elapsedMs: 0 }),
  };
  return runtime;
}

export function registered(activities: Activities): object {
  return Object.fromEntries(
    Object.entries(activities).map(([name, activity]) => [activityType(name), activity]),
  );
}
