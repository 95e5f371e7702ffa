import { buildActivities, type ActivityHooks, type ActivitySet } from '../activities';
import { defaultClient } from '../activities/providers';
import type { ModelClient } from '../activities/providers/anthropic/client';
import { compileAgents } from '../src/agent/compile-agent';
import type { Agent } from '../src/agent/define';
import { checkOptions } from '../src/agent/slips';
import { latestRulebook } from '../src/core/rulebook';
import type { LiveText } from '../src/core/run/protocol';
import { notReached } from '../src/core/tools/results';
import { registered } from './host';
import { catchToolErrors } from './stray-errors';
import { addTracing } from './tracing';

/** Loose, because the SDK's types for ES modules and for CommonJS do not accept each other. */
interface AnyClient {
  messages: { stream(...args: never[]): unknown; countTokens?(...args: never[]): unknown };
  apiKey?: unknown;
  authToken?: unknown;
}

export interface ActivityOptions {
  agents: Agent | Agent[];
  /** Your own client for Claude, such as for Bedrock, Vertex or a gateway. Its retries are not used. */
  anthropic?: AnyClient;
  /** Called with each piece of text as a model streams it. */
  onText?: (piece: LiveText) => void;
}

export const ACTIVITY_OPTIONS = ['agents', 'anthropic', 'onText'];

let stopCatching: (() => void) | undefined;

/** The activities to add to a Temporal worker that you already have. Throws if an agent is invalid. */
export function createActivities(options: ActivityOptions): object {
  checkOptions(options, ACTIVITY_OPTIONS, 'Cannot make the activities');
  const { implementations } = activitiesFor(options);
  // Nothing tells these when their worker ends, so the process keeps one listener for all.
  stopCatching ??= catchToolErrors();
  return registered(implementations);
}

export function activitiesFor({
  agents,
  anthropic,
  onText,
  onStep,
  aroundTool,
}: ActivityOptions & Pick<ActivityHooks, 'onStep' | 'aroundTool'>): ActivitySet {
  const compiled = compileAgents([agents].flat(), anthropic);
  const set = buildActivities(compiled, {
    client: (anthropic as ModelClient | undefined) ?? defaultClient(compiled),
    onText,
    onStep,
    aroundTool,
  });
  return addTracing(set, console.warn, anthropic);
}

/** For closing a cancelled run without its agent. A call that was about to start is turned down. */
export function closingActivities(): ActivitySet {
  const set = buildActivities(new Map(), {});
  const fault = { errorClass: 'worker_lost', message: 'The run is being cancelled.' } as const;
  set.implementations = {
    ...set.implementations,
    callModel: () => Promise.resolve({ fault: { ...fault, unbilled: true }, elapsedMs: 0 }),
    // With no client, a batch cannot be cancelled or read, so its reservation is kept.
    collectBatch: () => Promise.resolve({ waiting: false }),
    releaseBatch: () => Promise.resolve(),
    countTokens: () => Promise.resolve(null),
    waitAtGate: () => Promise.resolve({ ready: true, elapsedMs: 0 }),
    runTool: () => Promise.resolve({ result: notReached(latestRulebook().says), elapsedMs: 0 }),
  };
  return addTracing(set, console.warn);
}
