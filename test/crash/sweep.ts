// npm run chaos [-- SEED [FAULTS]]: a seeded order of faults against two workers and a server of their own.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureServer, stopServer } from '../../src/server/embedded-server';
import { sleep, TEST_PRICES, until } from '../support/basics';
import { outage, OUTAGES } from '../support/provider';
import { converse } from './chat';
import { BOUNDARIES, KINDS, Rig } from './rig';

const [seed = '1', total = '200'] = process.argv.slice(2);
const FAULTS = [
  ...BOUNDARIES,
  ...BOUNDARIES,
  'freeze',
  'sigterm',
  'sigterm',
  'server',
  'outage',
  'block',
  'throw',
];
const RUNS_AT_ONCE = 18;
const CONVERSATIONS_AT_ONCE = 6;
const POOL_USD = 5;
const STUCK_MS = 600_000;
/** How each kind of run must end, wherever the faults land. Lost calls can use up a budget early. */
const ENDINGS = {
  loop: /^loop 4 knock repeated 4 times after a warning$/,
  turns: /^turns 5 The limit of 5 turns is used up\.$/,
  budget: /^budget /,
  answer: /^answered 7 /,
  approved: /^answered 3 /,
  pooled: /^(answered 4|budget) /,
  delegating: /^(answered 3|budget) /,
};

let draws = 0;
const pick = (items) =>
  items[createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() % items.length];
const count = (tally, key) => (tally[key] = (tally[key] ?? 0) + 1);

async function main() {
  const home = mkdtempSync(join(tmpdir(), 'loopfuse-chaos-'));
  let server = await ensureServer(home);
  // Faults come faster than in life, so one call can meet many of them.
  const retries = { worker_lost: 20 };
  const subagents = Object.entries({ reader: 'look', payer: 'pay' }).map(([name, tool]) => ({
    name,
    tool,
    model: 'claude-sonnet-5-6',
    prices: TEST_PRICES,
    retries,
  }));
  const rig = await Rig.start({
    address: server.address,
    agent: { retries, subagents, timeouts: { outage: '1h' } },
  });
  await rig.client.setPool(KINDS.pooled.pool, { usd: POOL_USD });
  const pooled = { billedUsd: 0, reportedUsd: 0 };
  const [faults, endings, breaches] = [{}, {}, {}];
  const talked = { conversations: 0, messages: 0, lost: 0, doubled: 0, edits: 0, answers: 0, withdrawn: 0 };
  const ready = new Set();
  rig.on('ready', (worker) => ready.add(worker));
  rig.on('died', (said) => {
    console.error(said);
    count(breaches, 'a worker ended by itself');
    rig.spawn();
  });
  const healthy = () => [...rig.workers].filter((worker) => ready.has(worker));
  let injecting = true;

  /** Tries again while the server is down. */
  const approve = (id, call) =>
    rig.client
      .approve(id, call)
      .catch((error) => error.name === 'UsageError' || sleep(1000).then(() => approve(id, call)));

  async function checkPool() {
    const show = () => rig.client.showPool(KINDS.pooled.pool);
    await until(async () => (await show()).lentUsd === 0).catch(() => count(breaches, 'leaked a loan'));
    pooled.bookedUsd = (await show()).spentUsd;
    if (pooled.billedUsd > POOL_USD) count(breaches, 'billed over the pool');
    if (Math.abs(pooled.bookedUsd - pooled.reportedUsd) > 1e-6) count(breaches, "the pool's books are off");
  }

  async function keepRunning(lane) {
    for (let n = lane; injecting; n++) {
      const kind = Object.keys(KINDS).at(n % Object.keys(KINDS).length);
      const id = await rig.submit(kind).catch(() => sleep(1000));
      if (!id) continue;
      const onWaiting = ({ pendingApprovals }) => pendingApprovals && approve(id, pendingApprovals[0].id);
      const ended = () =>
        rig.client.wait(id, { onWaiting, signal: AbortSignal.timeout(STUCK_MS) }).catch(() => undefined);
      const report = await until(ended, STUCK_MS).catch(() => undefined);
      if (!report) {
        count(breaches, 'stuck');
        continue;
      }
      count(endings, `${kind}: ${report.reason ?? report.status}`);
      for (const breach of rig.breaches(report)) count(breaches, breach);
      if (report.pool) {
        pooled.billedUsd += rig.billOf(id);
        pooled.reportedUsd += report.spend.usd;
      }
      const ending = `${report.reason ?? report.status} ${report.turns} ${report.message}`;
      const { spend, neededUsd = 0, pool } = report;
      if (report.reason === 'budget' && !pool && spend.limitUsd - spend.usd >= neededUsd)
        count(breaches, 'stopped with the money to go on');
      if (ENDINGS[kind].test(ending)) continue;
      console.error(`${id} ended as: ${ending}`);
      count(breaches, 'ended differently');
    }
  }

  async function keepTalking() {
    while (injecting) {
      const broken = await converse(rig, talked, AbortSignal.timeout(2 * STUCK_MS)).catch((error) => [
        `a conversation broke off: ${error.message}`,
      ]);
      for (const breach of broken) count(breaches, breach);
    }
  }

  async function inject(fault) {
    if (fault === 'outage') {
      const end = Date.now() + 10_000;
      outage(rig.model, pick(Object.keys(OUTAGES)), (now) => now < end);
      return sleep(5000, true);
    }
    if (fault === 'block' || fault === 'throw') {
      rig.orders.push(fault);
      return until(() => rig.orders.length === 0, STUCK_MS);
    }
    if (fault === 'server') {
      process.kill(server.pid, 'SIGKILL');
      await sleep(500);
      server = await ensureServer(home);
      return sleep(3000, true);
    }
    const boundary = BOUNDARIES.includes(fault) ? fault : 'mid-stream';
    const strike = (worker) => {
      ready.delete(worker);
      if (fault !== 'freeze') return rig.replace(worker, fault === 'sigterm' ? 'SIGTERM' : 'SIGKILL');
      worker.kill('SIGSTOP');
      setTimeout(() => worker.kill('SIGCONT') && ready.add(worker), 12_000);
    };
    rig.once(boundary, strike);
    const struck = await once(rig, boundary, { signal: AbortSignal.timeout(20_000) }).catch(() => false);
    rig.off(boundary, strike);
    return struck;
  }

  try {
    rig.spawn();
    rig.spawn();
    const lanes = [
      ...Array.from({ length: RUNS_AT_ONCE }, (_, lane) => keepRunning(lane)),
      ...Array.from({ length: CONVERSATIONS_AT_ONCE }, keepTalking),
    ];
    for (let done = 0; done < Number(total);) {
      await until(() => healthy().length >= 2);
      const fault = pick(FAULTS);
      if (!(await inject(fault))) continue;
      count(faults, fault);
      if (++done % 20 === 0) console.error(`${done} faults`);
    }
    injecting = false;
    await Promise.all(lanes);
    await checkPool();
    for (const { rejected } of rig.model.requests)
      if (rejected) count(breaches, `invalid request: ${rejected}`);
    console.log({
      seed,
      faults,
      endings,
      requests: rig.model.requests.length,
      effects: rig.effects.size,
      pooled,
      talked,
      breaches,
    });
  } catch (error) {
    console.error(error);
    count(breaches, 'the sweep failed');
  } finally {
    await rig.close();
    await stopServer(home);
    if (Object.keys(breaches).length === 0) rmSync(home, { recursive: true });
    else console.error(`To look at the runs, set LOOPFUSE_HOME=${home}`);
  }
  process.exit(Object.keys(breaches).length > 0 ? 1 : 0);
}

void main();
