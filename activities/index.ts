import { LRUCache } from 'lru-cache';
import type { Agents } from '../src/agent/compile-agent';
import { redactor, type Redact } from '../src/agent/secrets';
import { POOL_SIGNALS, poolWorkflowId } from '../src/core/budget/pool';
import { messageOf, stackless } from '../src/core/errors';
import { isFullyIndexed, type Searchable } from '../src/core/run/display';
import type { Checkpoint } from '../src/core/run/protocol';
import { figuresOf, type Step } from '../src/core/run/report';
import { unpack } from '../src/core/run/step-log';
import { keepJournals } from '../src/history/conversation/keep';
import { rewind } from '../src/history/conversation/rewind';
import { effectsOf } from '../src/history/run/recover';
import { readRun } from '../src/history/run/runs';
import type { Store } from '../src/history/store';
import { Attempts } from './attempts';
import { Files, storeInline } from './files';
import { changeModel } from './finishing/change-model';
import { checkDone } from './finishing/check-done';
import { freeze } from './freeze';
import { continueFrom, currentRun, refuseReset, runKey, type Host, type Implementations } from './host';
import { jobActivities } from './job';
import { Sessions } from './mcp/sessions';
import { Batches } from './model/batch';
import { callModel, countTokens, waitAtGate } from './model/call-model';
import { checkOutput } from './model/check-output';
import { catchingUp } from './catch-up';
import { Contexts } from './model/contexts';
import { Gates } from './model/gate';
import { LateBills } from './model/late-bills';
import { Prefixes, type ModelOptions } from './model/prepare';
import { Providers, type ProviderSources } from './providers';
import { refresh } from './refresh';
import { refusalFor, refuseUsedId } from './refusals';
import { runHook } from './run-hook';
import { Setups } from './setups';
import { Copies } from './tools/copies';
import { ForkRecords } from './tools/fork-records';
import { inspectCall } from './tools/inspect-call';
import { runTool, type AroundTool } from './tools/run-tool';
import { screenResult } from './tools/screen-result';
import { unlessStopped } from './tools/stopping';
import { Workspaces } from './workspace/workspaces';

export interface ActivityHooks extends Pick<ModelOptions, 'onText'> {
  /** Hears each step of a run when it reaches this worker, with the activity that follows it. */
  onStep?: (step: Step, run: string) => void;
  aroundTool?: AroundTool;
}

/** The activities of one worker process, and what they hold. */
export interface ActivitySet {
  implementations: Implementations;
  /** Takes out the secrets that this worker knows. */
  redact: Redact;
  /** Called when a run needs the pools' task queue to be served. */
  onPoolUse?: () => void;
  /** Loads what the first model call would otherwise have to. */
  warmUp(): void;
  close(): Promise<void>;
}

export function buildActivities(agents: Agents, options: ActivityHooks & ProviderSources): ActivitySet {
  const { onText, onStep, aroundTool } = options;
  const providers = new Providers(agents, options);
  const contexts = new Contexts();
  const files = new Files();
  const copies = new Copies();
  const sessions = new Sessions();
  const searchable = new LRUCache<string, Searchable, Store>({
    max: 10,
    ttl: 60_000,
    allowStaleOnFetchRejection: true,
    async fetchMethod(_site, _stale, { context: store, options }) {
      const found = await store.makeSearchable();
      // Only what is missing is worth asking after.
      if (isFullyIndexed(found)) options.ttl = 0;
      return found;
    },
  });
  const servers = [...agents.values()].flatMap(({ mcpServers }) => [...mcpServers.values()]);
  const redact = redactor(
    [...providers.all, ...servers].flatMap(({ secrets }) => secrets),
    [providers.laterKeys, ...servers.map(({ tokens }) => tokens)],
  );
  const setups = new Setups(agents, redact);
  const workspaces = new Workspaces();
  const closeRun = (host: Host) =>
    void Promise.all([sessions.close(runKey(host)), setups.close(runKey(host))]);
  const toolbox = {
    agents,
    contexts,
    copies,
    records: new ForkRecords(),
    sessions,
    setups,
    workspaces,
    redact,
    aroundTool,
    suspects: new Set<Host>(),
  };
  const model = {
    providers,
    contexts,
    files,
    redact,
    onText,
    gates: new Gates(providers),
    prefixes: new Prefixes(),
    lateBills: new LateBills(),
  };
  const batches = new Batches(model);
  const attempts = new Attempts();

  const tellingSteps =
    <Input extends { checkpoint: Checkpoint }, Output>(
      activity: (input: Input, host: Host) => Promise<Output>,
    ) =>
    (input: Input, host: Host) => {
      if (onStep) for (const step of input.checkpoint.steps) onStep(unpack(step), currentRun(host));
      return catchingUp(input.checkpoint, host, activity(input, host));
    };

  // A run goes without them if the index is down.
  const checkSearchable = ({ site, store }: Host) =>
    searchable.forceFetch(site, { context: store }).catch(() => ({ searchable: false }));

  const implementations: Implementations = {
    ...jobActivities(agents, checkSearchable),
    callModel: tellingSteps((input, host) =>
      attempts.keep(host, input.route.batch ? batches.send(input, host) : callModel(model, input, host)),
    ),
    collectBatch: (input, host) => batches.collect(input, host),
    releaseBatch: (input, host) => batches.release(input, host),
    countTokens: (input, host) => countTokens(model, input, host),
    storeAttachments: ({ messages }, host) => storeInline(messages, host),
    waitAtGate: (input, host) => waitAtGate(model, input, host),
    recallAttempt: ({ activityId }, host) => attempts.recall(host, activityId),
    checkOutput: (input, host) => checkOutput(agents, input, host),
    inspectCall: (input, host) => inspectCall(toolbox, input, host),
    runTool: tellingSteps((input, host) =>
      attempts.keep(
        host,
        unlessStopped(input, host, (host) => runTool(toolbox, input, host)),
      ),
    ),
    screenResult: (input, host) => screenResult(toolbox, input, host),
    runHook: (input, host) => runHook(agents, redact, input, host),

    async prepareMessage(input, host) {
      try {
        const prepared = await refresh({ ...toolbox, providers }, input, host);
        return input.held?.wantsIndex ? { ...prepared, index: await checkSearchable(host) } : prepared;
      } catch (error) {
        return refusalFor(error, redact, host.clock.now());
      }
    },

    checkDone: (input, host) =>
      checkDone(toolbox, input, host).catch((error: unknown) => {
        throw stackless(new Error(redact(messageOf(error))));
      }),
    changeModel: (input, host) =>
      changeModel({ ...toolbox, providers }, input, host).catch((error: unknown) =>
        refusalFor(error, redact, host.clock.now()),
      ),

    async freezeAgent(input, host) {
      refuseReset(host, input);
      files.sweep(host);
      const [refused, isSearchable] = await Promise.all([
        input.checkId && refuseUsedId(host, input.idChecked),
        checkSearchable(host),
      ]);
      try {
        return refused || (await freeze({ ...toolbox, providers, searchable: isSearchable }, input, host));
      } catch (error) {
        closeRun(host);
        return refusalFor(error, redact, host.clock.now());
      }
    },

    async copyContext(input, host) {
      refuseReset(host, input);
      continueFrom(host, input.fork?.frozen ?? input.source);
      return (input.checkId && (await refuseUsedId(host))) || contexts.copyPage(host, input);
    },

    archive(input, host) {
      refuseReset(host, input);
      return keepJournals(host.store, host.here, input.rollsOver);
    },

    async rewind(input, host) {
      const past = await rewind(host.store, currentRun(host), input);
      const isReusable = await contexts.isReusable(host, past.context, input.progress.context);
      return isReusable ? past : { ...past, copy: { ...past.copy } };
    },

    // Its input is the record, and Temporal has stored that already.
    recordMilestone: tellingSteps(({ checkpoint, state }, host) => {
      if (state) {
        contexts.forget(host.here.runId);
        closeRun(host);
        workspaces.release(host, state.files);
      }
      refuseReset(host, checkpoint);
      return Promise.resolve();
    }),

    async readReport({ id, figuresOnly }, { store }) {
      const { report } = await readRun(store, id, { text: !figuresOnly });
      return figuresOnly ? figuresOf(report) : report;
    },
    checkSearchable: (_, host) => checkSearchable(host),
    readFiles: async ({ id }, { store }) => (await readRun(store, id, { text: false })).state?.files ?? null,
    readEffects: ({ id }, { store }) => effectsOf(store, id),

    // An activity, not a signal from the workflow, so that a reset execution cannot hand back money that is spent.
    borrow(input, host) {
      refuseReset(host, input);
      set.onPoolUse?.();
      return host.store.signal(poolWorkflowId(input.pool), POOL_SIGNALS.borrow, input.request);
    },
  };

  const set: ActivitySet = {
    implementations,
    redact,
    // Both the SDK and Node's fetch load when they are first touched.
    warmUp: () => void [providers.all.map((provider) => provider.warmUp?.()), Response],
    async close() {
      const tools = [...agents.values()].flatMap((agent) => [...agent.tools.values()]);
      await Promise.allSettled([
        sessions.close(),
        setups.close(),
        workspaces.close(),
        batches.close(),
        model.lateBills.close(),
        ...tools.map((tool) => Promise.resolve().then(tool.close)),
      ]);
    },
  };
  return set;
}
