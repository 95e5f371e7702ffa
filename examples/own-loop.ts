// A hand-written loop with loopfuse's budget, loop guard and retry table, and no Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import type Anthropic from '@anthropic-ai/sdk';
import {
  checkCalls,
  checkResults,
  newBudget,
  newLoopGuard,
  reserve,
  retryFor,
  settle,
} from 'loopfuse/guards';

type RunTool = (name: string, input: unknown) => Promise<string>;

export async function ask(anthropic: Anthropic, task: string, tools: Anthropic.Tool[], runTool: RunTool) {
  const request = { model: 'claude-sonnet-5-6', max_tokens: 4000, tools };
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: task }];
  let [budget, guard, used] = [newBudget({ usd: 0.5, model: request.model }), newLoopGuard(), {}];
  for (;;) {
    const room = reserve(budget, { ...request, messages });
    if ('stop' in room) return { stopped: room.stop };
    const sent = anthropic.messages.create(
      { ...request, messages, max_tokens: room.maxTokens },
      { maxRetries: 0 },
    );
    const outcome = await sent.then(
      (reply) => ({ reply }),
      (error: unknown) => ({ error }),
    );
    budget = settle(room.budget, outcome);
    if ('error' in outcome) {
      const retry = retryFor(outcome.error, used);
      if (retry.waitMs === undefined) throw outcome.error;
      used = await sleep(retry.waitMs, retry.used);
      continue;
    }
    const { content, stop_reason } = outcome.reply;
    if (stop_reason !== 'tool_use')
      return stop_reason === 'end_turn' ? { content } : { stopped: stop_reason };

    const calls = content.filter((block) => block.type === 'tool_use');
    const before = checkCalls(guard, calls);
    const allowed = before.alarms.some((alarm) => alarm?.action === 'stop')
      ? []
      : calls.filter((_, at) => !before.alarms[at]);
    const ran = await Promise.all(
      allowed.map(async (call) => ({ ...call, text: await runTool(call.name, call.input) })),
    );
    const after = checkResults(before.guard, ran);
    const stop = [...before.alarms, ...after.alarms].find((alarm) => alarm?.action === 'stop');
    if (stop) return { stopped: stop.message };
    const results = calls.map(({ id }, at): Anthropic.ToolResultBlockParam => {
      const n = ran.findIndex((call) => call.id === id);
      const alarm = before.alarms[at] ?? after.alarms[n];
      return {
        type: 'tool_result',
        tool_use_id: id,
        content: [ran[n]?.text, alarm?.message, alarm?.advice].join('\n'),
      };
    });
    messages.push({ role: 'assistant', content }, { role: 'user', content: results });
    [guard, used] = [after.guard, {}];
  }
}
