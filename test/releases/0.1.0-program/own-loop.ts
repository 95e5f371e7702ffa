// A hand-written loop on loopfuse/guards.
import assert from 'node:assert/strict';
import type Anthropic from '@anthropic-ai/sdk';
import type { Retries, Spend } from 'loopfuse';
import {
  checkCalls,
  checkResults,
  newBudget,
  newLoopGuard,
  reserve,
  retryFor,
  settle,
  spend,
} from 'loopfuse/guards';
import type { Alarm, Budget, LoopGuard } from 'loopfuse/guards';
import { ScriptedModel } from 'loopfuse/testing';
import { loop, prices } from './agents';
import type { Saved } from './types';

export async function ownLoop() {
  const model = await ScriptedModel.start({
    prices,
    script: [{ error: { status: 429, headers: { 'retry-after': '2' } } }, { calls: [{ name: 'look' }] }],
  });
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: 'Look.' }];
  const tools: Anthropic.Tool[] = [{ name: 'look', input_schema: { type: 'object' } }];
  const request = { model: 'claude-sonnet-5-6', max_tokens: 2000, system: 'Be brief.', tools, messages };
  const settings = { usd: 0.5, model: request.model, prices, tenant: 'acme' };
  let budget: Budget = newBudget(settings);
  let guard: LoopGuard = newLoopGuard(loop);
  let used: Retries = {};
  let alarms: Alarm[] = [];
  const waits: [string, number | undefined][] = [];

  while (alarms.at(-1)?.action !== 'stop') {
    // Every state is plain JSON, so it can be stored between turns.
    ({ budget, guard, alarms } = JSON.parse(JSON.stringify({ budget, guard, alarms })) as Saved);
    const room = reserve(budget, request);
    if ('stop' in room) throw new Error(room.stop);
    let reply: Anthropic.Message;
    try {
      reply = await model.client().messages.create({ ...request, max_tokens: room.maxTokens });
    } catch (error) {
      budget = settle(room.budget, { error });
      const retry = retryFor(error, used);
      if (retry.waitMs === undefined) throw error;
      waits.push([retry.errorClass, retry.waitMs]);
      used = retry.used;
      continue;
    }
    budget = settle(room.budget, { reply });
    const call = reply.content.find((block) => block.type === 'tool_use')!;
    const before = checkCalls(guard, [call]);
    const after = before.alarms[0]
      ? before
      : checkResults(before.guard, [{ ...call, text: 'Same.', status: 'ok' }]);
    guard = after.guard;
    alarms.push(...after.alarms.filter((alarm) => alarm !== undefined));
    messages.push(
      { role: 'assistant', content: reply.content },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, content: 'Same.' }] },
    );
  }
  await model.close();

  const { usd, unconfirmedUsd }: Spend = spend(budget);
  assert.deepEqual([usd, unconfirmedUsd], [model.billedUsd, 0]);
  assert(alarms.every(({ message, advice }) => message && advice));
  assert.deepEqual(checkResults(newLoopGuard(), [{ name: 'look', input: {}, text: 'New.' }]).alarms, [
    undefined,
  ]);
  const options = { from: 'tool', retries: { transient: 1 }, now: 0, jitter: 1, tenant: 'acme' } as const;
  const first = retryFor({ status: 503 }, undefined, options);
  return {
    waits,
    alarms: alarms.map(({ action, rule }) => `${action} ${rule}`),
    toolWaits: [first.waitMs, retryFor({ status: 503 }, first.used, options).waitMs ?? 'gives up'],
    hugePromptStops: 'stop' in reserve(newBudget({ usd: 0.5, model: request.model }), request, 900_000),
  };
}
