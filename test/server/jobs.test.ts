import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loopfuse, project, start, withModel } from '../support/cli';
import { client, serving, temporal, tool, until } from '../support/harness';
import { itemIn, itemsOf, refunding } from '../support/jobs';
import { slowTest } from '../support/slow';

const AGENT = `const { z } = require('zod');
  const run = ({ n }, { vars }) => require('node:fs').appendFileSync('effects', n + ':' + (vars.amount + 1) + '\\n');
  const refund = { description: 'Refunds.', input: z.object({ n: z.number() }), effect: 'once', run };
  const vars = z.object({ amount: z.number() });
  module.exports = { name: 'clerk', model: 'claude-sonnet-5-6', vars, tools: { refund } };`;

test('a job over a CSV file outlasts kill -9: each item is reported once, and no effect is repeated', () => {
  let isStalled = true;
  const script = (cue) =>
    isStalled && itemIn(cue.request) > 2 && cue.turn === 2
      ? { text: 'Done', fault: 'stall' }
      : refunding()(cue);
  return withModel(script, async (model) => {
    const rows = itemsOf(6).map(({ id, task }, n) => `${id};${task};${n},5\r\n`);
    const cwd = project({ 'a.js': AGENT, 'tasks.csv': `id;task;amount\r\n${rows.join('')}` });
    const id = randomUUID();
    const flags = ['--id', id, '--max-usd', '10', '--agent', 'a.js', '--json'];
    const map = () => start(['map', 'clerk', 'tasks.csv', ...flags], { model, cwd });
    const first = map();
    await until(() => model.requests.length === 12).finally(() => (first.child.kill('SIGKILL'), first.done));
    isStalled = false;

    const { stdout, code } = await map().done;
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([code, lines.map(({ id, report }) => `${id} ${report.text}`)]).toEqual([
      0,
      rows.map((_, n) => `i${n} Done ${n}.`),
    ]);
    const effects = readFileSync(join(cwd, 'effects'), 'utf8').trim().split('\n');
    expect(effects.sort()).toEqual(rows.map((_, n) => `${n}:${n + 1.5}`));
    expect((await client.show(id)).spend.usd).toBeGreaterThanOrEqual(model.billedUsd);
    expect((await loopfuse(['show', id])).stdout).toMatch(/6 of 6 items answered.*100% finished, at \$/s);
    const listed = (await client.list({ agent: 'clerk' })).map(({ id }) => id);
    expect(listed.filter((each) => each.startsWith(id))).toEqual([id]);
  });
});

test('a job stops at its budget with whole items, and the same work in batches costs half', () => {
  const refund = tool(undefined, { effect: 'once' });
  const options = {
    script: refunding({ outputTokens: 1000 }),
    tools: { refund },
    limits: { outputTokens: 1024 },
  };
  return serving(options, async ({ agent, model }) => {
    const [direct, id] = [randomUUID(), randomUUID()];
    const short = await client.map(agent, itemsOf(4), { id: direct, limits: { usd: 0.08 } });
    expect(short.items.map(({ report }) => [report.reason, report.turns])).toEqual([
      [undefined, 2],
      [undefined, 2],
      ['budget', 0],
      ['budget', 0],
    ]);
    const fullPrice = model.billedUsd;
    expect(fullPrice).toBeLessThanOrEqual(0.08);

    const { report } = await client.map(agent, itemsOf(2), { id, limits: { usd: 5 }, batch: true });
    const { status, spend } = report;
    expect([status, refund.runs.length]).toEqual(['answered', 4]);
    expect(spend.usd).toBeCloseTo(model.billedUsd - fullPrice, 7);
    expect(spend.usd / fullPrice).toBeLessThan(0.51);
    expect(model.storedBatches).toEqual([]);
  });
});

test("Temporal's cancel ends a job with its items, and a resume finishes them", () => {
  const script = ({ call }) => (call <= 2 ? { text: 'Wait', fault: 'stall' } : 'Done.');
  return serving({ script }, async ({ agent, model }) => {
    const id = randomUUID();
    const mapping = client.map(agent, itemsOf(3), { id, limits: { usd: 5 }, concurrency: 2 });
    await until(() => model.requests.length === 2);
    await temporal.workflow.getHandle(id).cancel();
    const { report } = await mapping;
    expect(report).toMatchObject({
      status: 'cancelled',
      items: { cancelled: 2, notStarted: 1, finishedShare: 0, usdPerFinished: null },
    });
    await client.resume(id);
    expect(await client.wait(id)).toMatchObject({ status: 'answered', turns: 3 });
  });
});

slowTest('cancel ends a job in batches whose process has died, and counts what the batch may cost', () =>
  withModel({ script: ['Done.'], batchMs: 3_600_000 }, async (model) => {
    const cwd = project({ 'a.js': AGENT, 'tasks.csv': 'task,amount\nGo.,1\n' });
    const id = randomUUID();
    const flags = ['--id', id, '--max-usd', '1', '--agent', 'a.js', '--batch'];
    const { child, done } = start(['map', 'clerk', 'tasks.csv', ...flags], { model, cwd });
    const isInBatch = async () =>
      (await client.show(`${id}/1`).catch(() => undefined))?.message.includes('batch');
    await until(isInBatch).finally(() => (child.kill('SIGTERM'), done));
    const { json } = await loopfuse(['cancel', id, '--json']);
    expect(json).toMatchObject({ status: 'cancelled', items: { cancelled: 1 } });
    expect(json.spend.unconfirmedUsd).toBeGreaterThan(0);
  }),
);

test('runs that start together write their shared prefix once', () =>
  serving({ instructions: 'Be kind to them. '.repeat(2830), script: ['Done.'] }, async ({ agent }) => {
    const { report } = await client.map(agent, itemsOf(5), { id: randomUUID(), limits: { usd: 10 } });
    expect(report.spend.cacheWriteTokens).toBeLessThan(13_000);
    expect(report.spend.cacheReadTokens).toBeGreaterThan(4 * 12_000);
  }));
