// Every method of the client, against a worker with the program's own Anthropic client.
import assert from 'node:assert/strict';
import Anthropic from '@anthropic-ai/sdk';
import { AgentClient } from 'loopfuse';
import type { ListedRun, PendingApproval, PoolReport, Report, RunExport, Step } from 'loopfuse';
import { ScriptedModel, type Cue, type ScriptedReply } from 'loopfuse/testing';
import { createWorker, type AgentWorker } from 'loopfuse/worker';
import { counter, notifyKeys, plain, prices, refunds, support, unique } from './agents';
import { ask, blameFor, lineOf, outputOf, store } from './types';
import type { Connect, PoolOptions, Resume, Search, Serve, StoredVerdict, Submit, Verdict } from './types';

const tenant = 'acme';
const call = (name: string, input?: unknown) => ({ name, input });

/** The replies to each task, by turn. */
const REPLIES: Record<string, (ScriptedReply | string)[]> = {
  'Settle.': [
    {
      calls: [
        call('search', { email: 'ada' }),
        call('status'),
        call('add', { a: 1, b: 1 }),
        call('adder', { task: 'Add.' }),
      ],
    },
    { calls: [call('refund', { usd: 12 }), call('refund', { usd: 30 }), call('notify')] },
    '{"refunded": true}',
  ],
  'Add.': [{ calls: [call('add', { a: 12, b: 30 }), call('local__count')] }, 'It is 42.'],
  'Count.': ['{"n": 3}'],
  'Search.': [{ calls: [call('search', { email: 'ada' })] }, 'Found.', 'Found again.'],
  'Refund.': [{ calls: [call('refund', { usd: 99 })] }],
};

const script = async ({ request, turn }: Cue) => REPLIES[request.messages[0]!.content as string]![turn - 1]!;

/** The first line of each tool result, and what follows it if that is `ok`. */
const resultsIn = ({ messages }: RunExport) =>
  messages
    .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
    .flatMap((block) => (block.type === 'tool_result' ? String(block.content) : []))
    .map((text) => (text.startsWith('ok\n') ? text.slice(3) : text.split('\n')[0]!));

async function untilAsked(client: AgentClient, id: string): Promise<PendingApproval[]> {
  const asked = new AbortController();
  let pending: PendingApproval[] = [];
  const onWaiting = (report: Report) => {
    pending = report.pendingApprovals ?? [];
    if (pending.length > 0) asked.abort();
  };
  await assert.rejects(client.wait(id, { signal: asked.signal, onWaiting }), { name: 'AbortError' });
  return pending;
}

async function approvals(client: AgentClient) {
  const pool = unique('pool');
  const allowance: PoolOptions = { usd: 5, per: 'month' };
  await client.setPool(pool, allowance);
  await client.setPool(pool, { usd: 10, per: null });
  const options: Submit = { id: unique('ticket'), limits: { usd: 1.5 }, pool, tenant };
  const id: string = await client.submit(support, 'Settle.', options);
  assert.equal(await client.submit(support.name, 'Settle.', options), options.id);

  const [small, large] = await untilAsked(client, id);
  await client.steer(id, 'Be brief.');
  const decided: PendingApproval[] = [
    await client.deny(id, large!.id, 'Too much.'),
    await client.approve(id),
  ];
  assert.deepEqual(decided, [large, small]);
  const report: StoredVerdict = store(await client.wait<Verdict>(id), tenant);

  const transcript = await client.export(id);
  const { model, system, tools, messages } = transcript;
  const request: Anthropic.MessageCreateParams = { model, system, tools, messages, max_tokens: 1 };
  const steps: Step[] = [];
  for await (const step of client.steps(id)) steps.push(step);
  const books: PoolReport = await client.showPool(pool);
  assert.equal(steps.at(-1)?.spend.usd, report.spend.usd);
  assert.equal(report.pool, pool);
  return {
    report,
    seen: {
      ending: [report.status, report.output?.refunded, report.turns, report.spend.limitUsd],
      results: resultsIn(transcript).map((text) => text.replace(/,"idempotencyKey".*/, '}')),
      child: resultsIn(await client.export(`${id}/adder-1.4`)),
      steered: JSON.stringify(request.messages).includes('Be brief.'),
      refunds,
      notifyTriesAndKeys: [notifyKeys.length, new Set(notifyKeys).size],
      pool: [books.limitUsd, books.per],
    },
  };
}

async function resumes(client: AgentClient) {
  let report = await client.run(plain.name, 'Search.', {
    limits: { turns: 1 },
    signal: AbortSignal.timeout(60_000),
  });
  const { id } = report;
  const stop = [
    report.status,
    report.reason,
    blameFor(report),
    typeof report.diagnosis?.fix,
    report.spend.soft,
  ];
  const options: Resume = { limits: { turns: 5 }, taskQueue: `loopfuse.${plain.name}`, tenant };
  await client.resume(id, options);
  const lines: string[] = [];
  for await (const event of client.watch(id, { signal: AbortSignal.timeout(60_000) }))
    lines.push(lineOf(event));
  await client.resume(id, { message: 'Again.' });
  let last: Step | undefined;
  for await (const step of client.steps(id, { follow: true, signal: AbortSignal.timeout(60_000) }))
    last = step;
  await client.wait(id);
  report = await client.show(id);
  return {
    report,
    seen: { stop, watched: lines.includes('Found.'), last: last?.decision, text: report.text },
  };
}

async function cancels(client: AgentClient) {
  const id = await client.submit(plain, 'Refund.');
  await untilAsked(client, id);
  await client.cancel(id);
  const report = await client.wait(id);
  await assert.rejects(client.deny(id), { name: 'UsageError' });
  await assert.rejects(client.submit(plain, ' '), { name: 'UsageError' });
  return { report, seen: report.status };
}

async function typed(client: AgentClient) {
  const report = await ask(client, counter, 'Count.');
  const n: number | undefined = report.output?.n;
  const { output } = await client.run<{ n: number }>(counter.name, 'Count.', { id: report.id });
  return { report, seen: [n, output?.n, (await outputOf<{ n: number }>(client, report.id))?.n] };
}

/** Temporal's index of runs lags behind them. */
async function listed(client: AgentClient, options: Search): Promise<ListedRun[]> {
  for (const end = Date.now() + 30_000; ; await new Promise((done) => setTimeout(done, 100))) {
    const rows = await client.list(options);
    if (rows.length > 0 || Date.now() > end) return rows;
  }
}

export async function service(address: string) {
  const model = await ScriptedModel.start({ script, prices });
  const connect: Connect = {
    address,
    namespace: 'default',
    apiKey: undefined,
    tls: false,
    dataConverter: {},
    tenant,
  };
  const client = await AgentClient.connect(connect);
  const streamed: Record<string, string> = {};
  const options: Serve = {
    ...connect,
    agents: [support, plain, counter],
    anthropic: new Anthropic({ baseURL: model.url, apiKey: model.apiKey, authToken: null }),
    onText({ run, attempt, turn, offset, text }) {
      assert(attempt && turn > 0);
      streamed[run] = (streamed[run] ?? '').slice(0, offset) + text;
    },
    temporal: { identity: 'program', shutdownGraceTime: '1s' },
  };
  const worker: AgentWorker = await createWorker(options);
  const running: Promise<void> = worker.run();
  const parts = await Promise.all([approvals(client), resumes(client), cancels(client), typed(client)]);
  const [approved, resumed, cancelled, counted] = parts;

  const children = await listed(client, { parent: approved.report.id, tenant });
  const rows = await listed(client, {
    agent: plain.name,
    status: 'cancelled',
    limit: 5,
    onUnreadable: (id) => id.trim(),
    tenant,
  });
  assert.deepEqual(
    rows.map(({ id }) => id),
    [cancelled.report.id],
  );
  assert(rows.every(({ startedAt, stuck }) => Date.parse(startedAt) > 0 && stuck === undefined));
  assert.deepEqual(await client.list({ agent: counter.name, reason: 'loop', stuck: true }), []);
  worker.shutdown();
  await running;
  await Promise.all([client.close(), model.close()]);

  const spent = parts.reduce((sum, { report }) => sum + report.spend.usd, 0);
  assert(spent > 0 && Math.abs(spent - model.billedUsd) < 1e-9);
  return {
    approvals: approved.seen,
    resumes: resumed.seen,
    cancels: cancelled.seen,
    typed: counted.seen,
    children: children.map(({ agent, status }) => `${agent} ${status}`),
    streamed: streamed[counted.report.id],
  };
}
