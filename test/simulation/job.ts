// One job under faults, which a person resumes until it has answered. Its seed decides everything.
import { z } from 'zod';
import { buildActivities } from '../../activities';
import { compileAgents } from '../../src/agent/compile-agent';
import { sleep } from '../../src/clock';
import { UsageError } from '../../src/core/errors';
import { agentQueue } from '../../src/core/ids';
import { newestOfAnyKind } from '../../src/history/journal/executions';
import { inProcessClient } from '../../src/testing/in-process/model-client';
import { World } from '../../src/testing/in-process/world';
import { ScriptedApi } from '../../src/testing/model/scripted-api';
import { call, TEST_PRICES } from '../support/basics';
import { itemIn, itemsOf, sumOf } from '../support/jobs';
import { FAULTS, MODEL_FAULTS } from './faults';
import { modelsOf, providerFor } from './models';

const ITEMS = 25;
const MOST_FAULTS = 25;
const MOST_ROUNDS = 40;
const KINDS = [
  'kill',
  'kill',
  'freeze',
  'outage',
  'cancel job',
  'terminate job',
  'cancel item',
  'terminate item',
];

const refund = { description: 'Refunds.', input: z.object({ n: z.number() }), effect: 'once', run: () => '' };
const CLERK = { name: 'clerk', instructions: 'Refund.', prices: TEST_PRICES, tools: { refund } };

export class Episode {
  faults = 0;
  struck = new Map();
  trace = [];
  breaches = new Set();
  private effects = new Set();

  constructor(seed) {
    this.world = new World({ seed, latencyMs: 30 });
    this.began = this.world.clock.now();
    this.chance = this.pick([0.02, 0.1]);
    this.usd = this.pick([0.1, 0.4, 1.5, 30]);
    this.provider = providerFor(seed);
    this.options = {
      id: 'job',
      concurrency: this.pick([1, 5, 20]),
      batch: this.world.random() < 0.3 && this.provider === 'claude',
    };
    const options = { script: (cue) => this.reply(cue), prices: TEST_PRICES, batchMs: 3000 };
    this.api = new ScriptedApi(options, this.world.clock);
    this.agents = compileAgents([{ ...CLERK, model: modelsOf(this)[0] }]);
  }

  async play() {
    const { client, clock } = this.world;
    this.addWorker();
    this.addWorker();
    for (let round = 1; ; round++) {
      const { report, items } = await client.map('clerk', itemsOf(ITEMS), {
        ...this.options,
        limits: { usd: this.usd },
      });
      this.note(`${report.status}: ${report.message}`);
      this.require(items.length === ITEMS && report.items.total === ITEMS, 'each item is reported once');
      this.require(report.spend.usd <= this.usd + 1e-9, 'the report is within the budget');
      if (this.world.random() < 0.5) await sleep(clock, 60_000);
      this.require(this.api.billedUsd <= report.spend.usd + 1e-9, 'the report is never below the bill');
      if (report.status === 'answered') {
        this.require(
          items.every(({ report }, n) => report.text === `Done ${n}.`),
          'each item has its own answer',
        );
        this.require(
          Math.abs(sumOf(items) - report.spend.usd) < 1e-6,
          "the job's spend is that of its items",
        );
        break;
      }
      this.require(round < MOST_ROUNDS, 'a job that could finish, does');
      if (round === MOST_ROUNDS) break;
      if (report.reason === 'budget') this.usd *= 2;
      await client.resume('job', { limits: { usd: this.usd }, itemUsd: 5 }).catch((error) => {
        if (!(error instanceof UsageError)) throw error;
        this.usd *= 2;
      });
    }
    await this.world.close();
    return this;
  }

  pick(items) {
    return items[Math.floor(this.world.random() * items.length)];
  }

  note(text) {
    this.trace.push(`${((this.world.clock.now() - this.began) / 1000).toFixed(3)} ${text}`);
  }

  replaceWorker() {
    this.world.clock.after(this.world.random() * 3000, () => this.addWorker());
  }

  private require(holds, promise) {
    if (!holds) this.breaches.add(promise);
    if (!holds) this.note(`BREACH ${promise}`);
  }

  private strikes() {
    return this.faults < MOST_FAULTS && this.world.random() < this.chance && ++this.faults;
  }

  /** The model asks for the refund again whenever it is not sure of it. */
  private reply({ request, turn }) {
    this.require(this.api.billedUsd <= this.usd, 'the bill is within the budget');
    const n = itemIn(request);
    const isDue = turn === 1 || (turn < 4 && JSON.stringify(request.messages).includes('"error: '));
    const reply = {
      ...(isDue ? call('refund', { n }) : { text: `Done ${n}.` }),
      outputTokens: n % 7 ? 200 : 3000,
    };
    return this.strikes() ? MODEL_FAULTS[this.pick(Object.keys(MODEL_FAULTS))](reply) : reply;
  }

  private addWorker() {
    const activities = buildActivities(this.agents, {
      client: inProcessClient(this.api, this.world.clock),
      aroundTool: async ({ input, run }) => {
        this.require(!this.effects.has(input.n), 'no effect is repeated');
        this.effects.add(input.n);
        await this.reach('after effect', worker, run);
        return 'Refunded.';
      },
    });
    for (const [name, activity] of Object.entries(activities.implementations)) {
      activities.implementations[name] = async (input, host) => {
        this.note(`${host.here.workflowId} ${name}`);
        await this.reach(`before ${name}`, worker, host.here.workflowId);
        const output = await activity(input, host);
        await this.reach(`after ${name}`, worker, host.here.workflowId);
        return output;
      };
    }
    const worker = this.world.addWorker(activities, [agentQueue('clerk')]);
  }

  private async reach(boundary, worker, here) {
    if (!worker.available || !this.strikes()) return;
    const kind = this.pick(KINDS);
    const [fault, target] = kind.split(' ');
    this.note(`${here} FAULT ${kind} at ${boundary}`);
    this.struck.set(`${kind} at ${boundary}`, true);
    if (!target) return FAULTS[fault]({ episode: this, worker });
    const { world } = this;
    const { workflowId } = await newestOfAnyKind(world.store, target === 'job' ? 'job' : here);
    const acted = fault === 'cancel' ? world.store.cancel(workflowId) : world.terminate(workflowId);
    if (world.random() < 0.5) await acted.finally(world.clock.letPass());
  }
}

export async function simulate(seed, faults) {
  const total = { episodes: 0, faults: 0, requests: 0, struck: new Map(), breaches: [] };
  while (total.faults < faults) {
    const name = `${seed}.${++total.episodes}`;
    const episode = await new Episode(name).play();
    total.faults += episode.faults;
    total.requests += episode.api.requests.length;
    for (const [key] of episode.struck) total.struck.set(key, true);
    for (const breach of episode.breaches) total.breaches.push(`${name}: ${breach}`);
  }
  return total;
}
