// Makes a worker's activities send traces. No activity waits for that, or can fail from it.
import { context, createContextKey } from '@opentelemetry/api';
import { LRUCache } from 'lru-cache';
import type { ActivitySet } from '../../activities';
import { currentRun, type Host } from '../../activities/host';
import { capabilitiesOf } from '../../src/agent/provider';
import type { Redact } from '../../src/agent/secrets';
import type { Execution } from '../../src/core/run/input';
import { isOpen } from '../../src/core/run/report';
import { cut } from '../../src/core/text';
import { isSubagent } from '../../src/history/journal/executions';
import { readExecution } from '../../src/history/run/runs';
import { endsStretch } from '../../src/history/run/stretches';
import type { Store } from '../../src/history/store';
import { readSpans } from '../../src/trace/read';
import type { SpanOptions } from '../../src/trace/spans';
import { Outbox } from './outbox';
import { handOver, hasOwnProvider } from './record';
import { capturesContent, exportSettings, isDisabled } from './settings';

const MOST_TEXT_BYTES = 32 * 1024;

/** The key of `suppressTracing` in @opentelemetry/core, which a worker without traces should not have to load. */
const SUPPRESS = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

export const spanOptions = (redact: Redact, client?: object): SpanOptions => ({
  cloudOf: (model) => capabilitiesOf(client, model).cloud,
  show: capturesContent() ? (text) => cut(redact(text), MOST_TEXT_BYTES) : undefined,
});

export function addTracing(set: ActivitySet, warn: (message: string) => void, client?: object): ActivitySet {
  if (isDisabled()) return set;
  const settings = exportSettings();
  if (settings && 'problem' in settings && !hasOwnProvider()) warn(`No traces are sent: ${settings.problem}`);
  const protocol = settings && 'protocol' in settings ? settings.protocol : undefined;
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const sdk = protocol && (require('./otlp') as typeof import('./otlp'));
  const otlp = sdk && new sdk.Otlp(protocol);
  const options = spanOptions(set.redact, client);
  const outbox = new Outbox(warn);
  // Temporal may deliver an activity twice.
  const seen = new LRUCache<string, true>({ max: 1000 });

  function send(host: Host, from: Host['here'] | Execution, isDue?: (store: Store) => Promise<boolean>) {
    const { store, here } = host;
    const key = `${here.runId} ${here.activityId}`;
    if (seen.has(key) || (!otlp && !hasOwnProvider())) return;
    seen.set(key, true);
    outbox.add(currentRun(host), async (retrying) => {
      if ((await isSubagent(store, here)) || (isDue && !(await isDue(store)))) return;
      if (!otlp) return handOver(readSpans(store, from, 'invocation', options));
      for await (const batch of sdk.groupsOf(readSpans(store, from, 'stretch', options)))
        await retrying(() => otlp.send(batch));
    });
  }

  const { implementations: plain } = set;
  const close = set.close.bind(set);
  // The Anthropic SDK would make a second span for each call, and outside the run's trace.
  const untraced = <T>(work: () => T) => context.with(context.active().setValue(SUPPRESS, true), work);
  set.implementations = {
    ...plain,
    callModel: (input, host) => untraced(() => plain.callModel(input, host)),
    collectBatch: (input, host) => untraced(() => plain.collectBatch(input, host)),
    releaseBatch: (input, host) => untraced(() => plain.releaseBatch(input, host)),
    waitAtGate: (input, host) => untraced(() => plain.waitAtGate(input, host)),
    countTokens: (input, host) => untraced(() => plain.countTokens(input, host)),
    async recordMilestone(milestone, host) {
      await plain.recordMilestone(milestone, host);
      if (otlp ? endsStretch(milestone) : !isOpen(milestone.standing)) send(host, host.here);
    },
    // This is the last activity of an execution that never began, and so records no milestone.
    checkSearchable(input, host) {
      const { workflowId, runId } = host.here;
      send(host, { workflowId, runId }, (store) => wasRefused(store, host.here));
      return plain.checkSearchable(input, host);
    },
  };
  set.close = async () => {
    await Promise.all([close(), outbox.close()]);
    otlp?.close().catch(() => undefined);
  };
  return set;
}

/** False for a duplicate or a reset, which have nothing to add to the trace of the run that they repeat. */
async function wasRefused(store: Store, { workflowId, runId }: Execution): Promise<boolean> {
  await store.closed(workflowId, AbortSignal.timeout(5000));
  const description = await store.describe(workflowId, runId);
  const view = description && (await readExecution(store, description, { text: false }));
  return view?.journal.execution.runId === runId && !view.state;
}
