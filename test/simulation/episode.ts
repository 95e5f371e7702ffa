// One small world: a few runs, two workers, a pool, a person, and faults. Its seed decides everything.
import { buildActivities } from '../../activities';
import { sleep } from '../../src/clock';
import { agentQueue, runOf } from '../../src/core/ids';
import { newest } from '../../src/history/journal/executions';
import { inProcessClient } from '../../src/testing/in-process/model-client';
import { World } from '../../src/testing/in-process/world';
import { ScriptedApi } from '../../src/testing/model/scripted-api';
import { TEST_PRICES } from '../support/basics';
import { EDIT } from '../support/talk';
import { agentsAfter } from './agent';
import { Chat } from './chat';
import { FAULTS, faultsFor, MODEL_FAULTS } from './faults';
import { KINDS, LONG_RESULT, replyTo, taskOf } from './kinds';
import { modelsOf, providerFor } from './models';
import { attend } from './person';
import { brokenAtEnd, brokenNow, brokenPool } from './promises';

const RUNS = 3;
/** After this many the world is calm, so that every run can end. */
const MOST_FAULTS = 30;
const POOL_AUDIT_MS = 700_000;

export class Episode {
  faults = 0;
  requestsChecked = 0;
  deploys = 0;
  freezes = 0;
  /** Lines of "seconds what", enough to follow a failure by. */
  trace = [];
  breaches = new Set();
  /** How often each fault struck each boundary. */
  struck = new Map();

  constructor(seed) {
    this.world = new World({ seed, latencyMs: 30 });
    this.began = this.world.clock.now();
    this.chance = this.pick([0.05, 0.15, 0.3]);
    this.poolUsd = this.pick([0.06, 0.15, 0.5, 5]);
    this.provider = providerFor(seed);
    // OpenAI's and Google's tokenizers give at most a token a byte.
    const densest = ['claude', 'chat'].includes(this.provider) ? 3 : 1;
    const options = {
      prices: TEST_PRICES,
      batchMs: this.pick([0, 3000, 20_000]),
      tokensPerByte: Math.min(densest, this.pick([0.25, 0.25, 1.23, 3])),
    };
    this.api = new ScriptedApi({ script: (cue) => this.reply(cue), ...options }, this.world.clock);
    this.models = modelsOf(this);
    // What every worker serves.
    this.agents = agentsAfter(0, this.models);
    this.inBatches = this.world.random() < 0.2 && this.provider === 'claude';
    this.model = inProcessClient(this.api, this.world.clock);
    // Some episodes have only runs that compete for the pool, and in some one conversation meets every fault.
    const cast = this.world.random();
    const kinds = seed.startsWith('tries')
      ? ['escalating', 'unfinished', 'thrifty']
      : cast < 0.15
        ? ['pooled', 'pooled', 'delegating']
        : cast < 0.4
          ? ['chat']
          : Object.keys(KINDS);
    this.runs = Array.from({ length: kinds.length === 1 ? 1 : RUNS }, (_, n) => {
      const kind = this.pick(kinds);
      const limitUsd = KINDS[kind].limits?.usd ?? 2;
      const run = { id: `${kind}-${n}`, kind, limitUsd, effects: new Map(), approved: new Set(), said: [] };
      if (kind === 'chat') run.chat = new Chat(this, run);
      return run;
    });
  }

  async play() {
    const { client, clock } = this.world;
    this.addWorker();
    this.addWorker();
    await client.setPool('shared', { usd: this.poolUsd });
    await Promise.all(
      this.runs.map((run) => run.chat?.play() ?? this.submit(run).then(() => attend(this, run))),
    );
    this.chance = 0;
    await sleep(clock, POOL_AUDIT_MS);
    for (const run of this.runs) await this.check(brokenAtEnd(this, run));
    await this.check(brokenPool(this));
    for (const { chat } of this.runs)
      if (await chat?.losesToRetention()) await this.check(['messages: retention took some']);
    await this.world.close();
    return this;
  }

  pick(items) {
    return items[Math.floor(this.world.random() * items.length)];
  }

  note(text) {
    this.trace.push(`${((this.world.clock.now() - this.began) / 1000).toFixed(3)} ${text}`);
  }

  submit({ id, kind }) {
    const { agent = 'simulated', limits, pool } = KINDS[kind];
    const task = `${kind} ${id}`;
    if (!this.inBatches) return this.world.client.submit(agent, task, { id, limits, pool });
    const input = { agent, task, limits, pool, loopfuseJob: { id: 'job', batch: true } };
    return this.world.store.start(id, agentQueue(agent), input, task);
  }

  async newestId(id) {
    return (await newest(this.world.store, id)).workflowId;
  }

  /** It reaches every worker at once, whatever each is in the middle of. */
  deploy() {
    const agents = agentsAfter(++this.deploys, this.models);
    // Another maker's model is part of the worker, so the worker starts again with it.
    if (this.provider !== 'claude') this.agents = agents;
    else for (const [name, agent] of agents) this.agents.set(name, agent);
  }

  replaceWorker() {
    this.world.clock.after(this.world.random() * 3000, () => this.addWorker());
  }

  addWorker() {
    const at = (boundary, workflowId) => this.reach(boundary, worker, workflowId);
    const options = {
      client: this.model,
      onText: ({ run, offset }) => offset === 0 && at('mid-stream', run).catch(() => undefined),
      aroundTool: (call, context) => this.useTool(call, context, at, worker),
    };
    const built = new Map();
    const current = () =>
      built.get(this.agents) ??
      built.set(this.agents, buildActivities(this.agents, options)).get(this.agents);
    const activities = { ...current(), implementations: {} };
    for (const name of Object.keys(current().implementations)) {
      activities.implementations[name] = async (input, host) => {
        this.note(`${host.here.workflowId} ${name} ${input.call?.name ?? input.standing?.message ?? ''}`);
        await at(`before ${name}`, host.here.workflowId);
        const output = await current().implementations[name](input, host);
        if (name === 'runHook' && worker.available) this.runAtTop(input.report.id).chat.hear(input);
        await at(`after ${name}`, host.here.workflowId);
        return output;
      };
    }
    const worker = this.world.addWorker(activities, ['simulated', 'checked', 'chatting'].map(agentQueue));
  }

  /** A tool here ignores its signal once it has begun, which is the worst that a real one can do. */
  async useTool({ run: id, name, input }, { idempotencyKey }, at, worker) {
    const { effects } = this.runAtTop(id);
    const call = `${name} ${input.n}`;
    await at('before effect', id);
    effects.set(call, [...(effects.get(call) ?? []), idempotencyKey]);
    this.note(`${id} EFFECT ${call}`);
    if (name === 'bomb' && worker.available) FAULTS.kill({ episode: this, worker });
    await this.world.clock.sleepHeld(this.world.random() * 200);
    await at('after effect', id);
    // These two must give their results, or the model would be on another course.
    if (name === 'knock' || input.n === LONG_RESULT || !this.strikes())
      return `${call} done${'.'.repeat(input.n === LONG_RESULT ? 6000 : 0)}`;
    this.count('connection reset', 'after effect', this.runAtTop(id));
    throw Object.assign(new Error(`Connection reset in ${call}.`), { code: 'ECONNRESET' });
  }

  reply(cue) {
    const scripted = replyTo(cue);
    const reply = {
      text: 'Working.',
      // With `outputTokens`, reasoning would fill the context, and the script would begin again after the summary.
      ...(this.provider !== 'claude' && !scripted.outputTokens && { thinking: 'Let me see.' }),
      chunkMs: 100,
      ...(typeof scripted === 'string' ? { text: scripted } : scripted),
    };
    if (!this.strikes()) return reply;
    const fault = this.pick(Object.keys(MODEL_FAULTS));
    this.count(fault, 'request', this.runAtTop(taskOf(cue.request)[1]));
    return MODEL_FAULTS[fault](reply);
  }

  async reach(boundary, worker, workflowId) {
    if (!worker.available || !this.strikes()) return;
    const id = runOf(workflowId);
    // The pool's own activities belong to no run.
    const run = this.runAtTop(id) ?? this.runs[0];
    const fault = this.pick(faultsFor(run));
    this.count(fault, boundary, run);
    await FAULTS[fault]({
      episode: this,
      worker,
      run,
      target: id.includes('/') ? this.pick([id, run.id]) : run.id,
    });
  }

  strikes() {
    return this.faults < MOST_FAULTS && this.world.random() < this.chance;
  }

  /** Every promise is checked again once the fault has had time to land. */
  count(fault, boundary, run) {
    this.faults += 1;
    this.note(`${run.id} FAULT ${fault} at ${boundary}`);
    const key = `${fault} at ${boundary}`;
    this.struck.set(key, (this.struck.get(key) ?? 0) + 1);
    this.world.clock.after(100, async () => {
      for (const each of this.runs) await this.check(brokenNow(this, each));
    });
  }

  async check(broken) {
    for await (const breach of broken) {
      if (!this.breaches.has(breach)) this.note(`BREACH ${breach}`);
      this.breaches.add(breach);
    }
  }

  struckWith(fault) {
    return [...this.struck.keys()].some((key) => key.startsWith(fault));
  }

  runAtTop(id) {
    return this.runs.find((run) => run.id === id.split('/')[0]);
  }
}

/** Plays the episodes SEED.1, SEED.2 and so on, until they have met this many faults or `enough` says so. */
export async function simulate(seed, faults, enough = () => false) {
  const total = {
    episodes: 0,
    runs: 0,
    faults: 0,
    requests: 0,
    effects: 0,
    resumes: 0,
    checks: 0,
    escalations: 0,
    batched: 0,
    requestsBy: {},
    conversations: 0,
    messages: 0,
    repeats: 0,
    edits: 0,
    answers: 0,
    struck: new Map(),
    breaches: [],
  };
  while (total.faults < faults && !enough(total)) {
    const name = `${seed}.${++total.episodes}`;
    const episode = await new Episode(name).play();
    total.runs += episode.runs.length;
    total.faults += episode.faults;
    total.checks += episode.trace.filter((line) => / checkDone $/.test(line)).length;
    total.requests += episode.api.requests.length;
    total.batched += episode.api.requests.filter(({ batch }) => batch).length;
    for (const { format = 'claude' } of episode.api.requests)
      total.requestsBy[format] = (total.requestsBy[format] ?? 0) + 1;
    for (const run of episode.runs) {
      total.effects += [...run.effects.values()].flat().length;
      total.resumes += run.resumes ?? 0;
      total.escalations += run.escalations ?? 0;
      if (!run.chat) continue;
      total.conversations += 1;
      total.messages += run.chat.sent.length;
      total.repeats += run.chat.repeats;
      total.edits += run.chat.sent.filter(({ n }) => run.effects.has(`refund ${n + EDIT}`)).length;
      total.answers += run.chat.answered.length;
    }
    for (const [key, count] of episode.struck) total.struck.set(key, (total.struck.get(key) ?? 0) + count);
    for (const breach of episode.breaches) total.breaches.push(`${name}: ${breach}`);
  }
  return total;
}
