// Workers as child processes, a scripted model with a bill for each run, and a count of every side effect.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { AgentClient } from '../../src';
import { ScriptedModel } from '../../src/testing';
import { call, never, QUICK_START, TEST_PRICES } from '../support/basics';
import { talk } from '../support/talk';

export const BOUNDARIES = [
  'before-request',
  'mid-stream',
  'after-reply',
  'before-effect',
  'after-effect',
  'backoff',
  'rollover',
];

const SAYING = { text: 'Working on it, one step at a time, as asked.', chunkMs: 60 };

/** Each depends on the turn alone, so a crash changes nothing in what the model asks for. */
export const KINDS = {
  loop: { reply: () => call('knock', { n: 0 }, SAYING) },
  turns: { limits: { turns: 5 }, reply: (turn) => call(turn % 2 ? 'send' : 'look', { n: turn }, SAYING) },
  budget: {
    limits: { usd: 0.5 },
    reply: (turn) => call('send', { n: turn }, { ...SAYING, outputTokens: 3000 }),
  },
  answer: {
    reply: (turn) =>
      turn > 6 ? 'Done.' : call(turn % 2 ? 'pay' : 'send', { n: turn % 2 ? 0 : turn }, SAYING),
  },
  approved: { reply: (turn) => (turn > 2 ? 'Done.' : call('refund', { n: turn }, SAYING)) },
  pooled: { pool: 'sweep', reply: (turn) => (turn > 3 ? 'Done.' : call('send', { n: turn }, SAYING)) },
  delegating: {
    limits: { usd: 1 },
    reply(turn, id) {
      const [name, kind] = turn === 1 ? ['reader', 'reading'] : ['payer', 'paying'];
      return turn > 2 ? 'Done.' : { calls: Array(2).fill({ name, input: { task: `${kind} ${id}` } }) };
    },
  },
};

const SUBAGENT_KINDS = {
  reading: { reply: (turn) => call('look', { n: turn }, { ...SAYING, outputTokens: 6000 }) },
  paying: { reply: (turn) => (turn > 1 ? 'Done.' : call('pay', { n: 0 }, SAYING)) },
};

/** A script in which each run plays its kind and meets one overload, at its second turn. A 429 would hold back the others too. */
export function byKind({ retryAfter = () => 2 } = {}) {
  const limited = new Set();
  return (cue) => {
    const { request, turn } = cue;
    const task = request.messages[0].content;
    const [kind, id] = task.split(' ');
    if (turn !== 2 || limited.has(task))
      return kind === 'chat' ? talk(cue) : (KINDS[kind] ?? SUBAGENT_KINDS[kind]).reply(turn, id);
    limited.add(task);
    return { error: { status: 529, headers: { 'retry-after': String(retryAfter(id)) } } };
  };
}

export class Rig extends EventEmitter {
  workers = new Set();
  signalled = new WeakSet();
  effects = new Map();
  /** What the next tools are to do after their effect: `block` or `throw`. */
  orders = [];
  /** Says whether a run is to be kept at a boundary for as long as its worker lives. */
  holds = () => false;

  static async start({ address, script = byKind(), agent, formats = [] }) {
    const rig = new Rig();
    rig.address = address;
    // For each, workers also serve the agent as NAME-FORMAT, on a model of that format.
    rig.formats = formats;
    rig.agent = {
      name: `crash-${randomUUID().slice(0, 8)}`,
      model: 'claude-sonnet-5-6',
      prices: TEST_PRICES,
      limits: { usd: 5 },
      context: { rolloverEvents: 30 },
      ...agent,
    };
    rig.model = await ScriptedModel.start({ script, prices: TEST_PRICES });
    rig.client = await AgentClient.connect({ address });
    rig.server = createServer((request, response) =>
      json(request)
        .then(
          (event) => rig.hear(event),
          () => {},
        )
        .then((order) => response.end(order)),
    );
    rig.server.keepAliveTimeout = 600_000;
    await once(rig.server.listen(0, '127.0.0.1'), 'listening');
    return rig;
  }

  hear({ pid, boundary, run, effect }) {
    const worker = [...this.workers].find((child) => child.pid === pid);
    if (effect) this.effects.set(effect, (this.effects.get(effect) ?? 0) + 1);
    else if (worker) this.emit(boundary, worker);
    if (worker && boundary && this.holds(boundary, run)) return never();
    if (boundary === 'after-effect') return this.orders.shift();
  }

  spawn() {
    const settings = {
      rig: `http://127.0.0.1:${this.server.address().port}`,
      address: this.address,
      agent: this.agent,
      formats: this.formats,
    };
    const env = {
      PATH: process.env.PATH,
      TEST_ROOT: process.env.TEST_ROOT,
      ANTHROPIC_BASE_URL: this.model.url,
      ANTHROPIC_API_KEY: this.model.apiKey,
    };
    const child = spawn(
      process.execPath,
      [...QUICK_START, join(__dirname, 'worker.js'), JSON.stringify(settings)],
      {
        env,
        stdio: ['ignore', 'ignore', 'pipe'],
      },
    );
    this.workers.add(child);
    let said = '';
    child.stderr.on('data', (chunk) => (said = (said + chunk).slice(-4000)));
    child.once('close', () => {
      this.workers.delete(child);
      if (!this.signalled.has(child)) this.emit('died', said);
    });
    return child;
  }

  /** Signals a worker and starts another at once. */
  replace(worker, signal = 'SIGKILL') {
    this.signalled.add(worker);
    worker.kill(signal);
    if (signal === 'SIGKILL') this.workers.delete(worker);
    return this.spawn();
  }

  submit(kind, limits = KINDS[kind]?.limits, id = `${kind}-${randomUUID()}`) {
    return this.client.submit(this.agent.name, `${kind} ${id}`, { id, limits, pool: KINDS[kind]?.pool });
  }

  requestsOf(id) {
    return this.model.requests.filter(({ body }) => body.messages[0].content.split(' ')[1] === id);
  }

  billOf(id) {
    return this.requestsOf(id).reduce((sum, { usd }) => sum + usd, 0);
  }

  /** The promises that a finished run has broken. */
  breaches({ id, spend }) {
    const bill = this.billOf(id) - 1e-9;
    // The looping model itself asks for `knock` twice before it is refused.
    const allowed = { look: Infinity, knock: 2, send: 1, pay: 1, refund: 1, charge: 1 };
    return [
      ...(bill > spend.limitUsd ? ['billed over the limit'] : []),
      ...(bill > spend.usd ? ['reported below the bill'] : []),
      ...[...this.effects]
        .filter(([key, count]) => key.startsWith(id) && count > allowed[key.split(' ')[1]])
        .map(() => 'repeated an effect'),
    ];
  }

  async close() {
    this.removeAllListeners();
    await Promise.all([...this.workers].map((worker) => (worker.kill('SIGKILL'), once(worker, 'close'))));
    this.server.close().closeAllConnections();
    await Promise.all([this.model.close(), this.client.close()]);
  }
}
