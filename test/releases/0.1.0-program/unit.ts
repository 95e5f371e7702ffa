// What users do in their own unit tests, with no Temporal.
import assert from 'node:assert/strict';
import { noResults, ToolFailure } from 'loopfuse';
import type {
  Diagnosis,
  PendingApproval,
  PoolReport,
  Report,
  RunExport,
  Spend,
  Status,
  Step,
} from 'loopfuse';
import { ScriptedModel, type LoggedRequest, type Script, type ScriptedReply } from 'loopfuse/testing';
import { Outage, prices, search, type counter } from './agents';
import { blameFor, mapOutput, phaseOf, widen } from './types';
import type { Mock, OutputOf, StoredReport, StoredVerdict, Verdict } from './types';

export async function toolsAlone() {
  const context = { signal: new AbortController().signal, idempotencyKey: 'key' };
  assert.deepEqual(await search.run({ email: 'bob', most: 1 }, context), noResults('No orders for bob.'));
  const failure: Error = new Outage('Mail');
  assert(failure instanceof ToolFailure);
  const { name, errorClass, advice, nothingHappened, retryAfterMs, cause } = failure;
  assert(cause instanceof Error);
  return {
    found: await search.run(search.input.parse({ email: 'ada' }), {
      signal: context.signal,
      idempotencyKey: 'key',
    }),
    nothing: noResults('None.').message,
    failure: [name, errorClass, advice, nothingHappened, retryAfterMs],
    harmlessByDefault: new ToolFailure('No.').nothingHappened,
  };
}

const spend: Spend = {
  usd: 0,
  unconfirmedUsd: 0,
  limitUsd: 1,
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
};
const diagnosis: Diagnosis = { cause: 'none', summary: '', turns: [], usdSinceProgress: 0, fix: '' };
const approval: PendingApproval = { id: 'call-1-1', tool: 'refund', input: {}, expiresAt: '' };

const reportWith = (status: Status, more: Partial<Report> = {}): Report => ({
  id: 'a',
  agent: 'a',
  status,
  message: '',
  text: '',
  turns: 0,
  toolCalls: 0,
  workingMs: 0,
  spend,
  ...more,
});

export const step: Step = {
  time: '',
  kind: 'run',
  loop_iteration: 0,
  last_tool: null,
  last_result_hash: null,
  tool_calls_count: 0,
  error_class: null,
  decision: 'continue',
  message: '',
  spend,
};
export const pool: PoolReport = {
  name: 'a',
  limitUsd: 1,
  per: null,
  spentUsd: 0,
  lentUsd: 0,
  availableUsd: 1,
  runs: 0,
  waiting: 0,
};
export const exported: RunExport = {
  version: 1,
  id: 'a',
  model: 'a',
  messages: [],
  report: reportWith('running'),
};
export const counted: OutputOf<typeof counter> = { n: 1 };

export function valuesByHand() {
  // Neither an answer's `output` nor a stop's `reason` is required.
  const bare: Report<Verdict> = {
    id: 'a',
    agent: 'a',
    status: 'answered',
    message: '',
    text: '',
    turns: 1,
    toolCalls: 0,
    workingMs: 0,
    spend,
  };
  const stopped: Report = {
    id: 'a',
    agent: 'a',
    status: 'stopped',
    message: '',
    text: '',
    turns: 1,
    toolCalls: 0,
    workingMs: 0,
    spend,
  };
  const verdict: StoredVerdict = { ...bare, output: { refunded: true }, tenant: 'acme' };
  const full: StoredReport = {
    ...stopped,
    reason: 'budget',
    spend: { ...spend, soft: true },
    diagnosis,
    neededUsd: 1,
    lastWarning: '',
    output: null,
    stopDetails: { type: 'refusal', category: null, explanation: null },
    fallbackModel: 'b',
    pool: 'a',
    pendingApprovals: [approval],
    tenant: 'acme',
  };
  const changed = reportWith('running');
  changed.status = 'failed';
  changed.reason = 'reset';
  return [widen(bare), mapOutput(verdict, ({ refunded }) => refunded), full, changed].map(
    (report) => `${phaseOf(report.status)} ${blameFor(report)}`,
  );
}

export const FAULTS: NonNullable<ScriptedReply['fault']>[] = [
  'drop',
  'close',
  'stall',
  'overloaded',
  'garbled',
  'gateway',
];

export async function scriptedModel() {
  const script: Script = [
    {
      thinking: 'Hm.',
      content: [{ type: 'text', text: 'One.' }],
      text: 'Two.',
      stopReason: 'refusal',
      stopDetails: { type: 'refusal' },
      outputTokens: 1000,
      usage: { input_tokens: 1000, cache_creation_input_tokens: 0 },
      model: 'other',
      delayMs: 1,
      chunkMs: 1,
    },
    {
      error: {
        status: 429,
        type: 'rate_limit_error',
        message: 'Slow down.',
        code: 'slow',
        headers: { 'retry-after': '1' },
      },
    },
    { fault: 'gateway', usage: null, outputTokens: 0 },
  ];
  const options: Mock = { script, prices, contextTokens: 1000, keepBodies: false, tenant: 'acme' };
  const model = await ScriptedModel.start(options);
  const send = (content: string) =>
    model
      .client()
      .messages.stream({
        model: 'claude-sonnet-5-6',
        max_tokens: 2000,
        messages: [{ role: 'user', content }],
      })
      .finalMessage();
  const refused = (content: string) => send(content).catch((error: { status: number }) => error.status);

  const reply = await send('Hello.');
  const billedUsd: number = model.billedUsd;
  const statuses = [await refused('Hello.'), await refused('Hello.'), await refused('long '.repeat(2000))];
  await model.close();
  const [first, , , last]: LoggedRequest[] = model.requests;
  assert(
    first && first.at > 0 && first.usd === billedUsd && !first.body && !first.abortedAt && last?.rejected,
  );
  return {
    reply: [reply.model, reply.stop_reason, ...reply.content.map(({ type }) => type)],
    billedUsd,
    statuses,
  };
}
