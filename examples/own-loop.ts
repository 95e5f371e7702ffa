// A hand-written loop with loopfuse's budget, loop guard and retry table, and no Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import type Anthropic from '@anthropic-ai/sdk';
import * as fuse from 'loopfuse/guards';

type RunTool = (name: string, input: unknown) => Promise<string>;

export async function ask(anthropic: Anthropic, task: string, tools: Anthropic.Tool[], runTool: RunTool) {
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: task }];
  const tool_choice = { type: 'auto', disable_parallel_tool_use: true } as const;
  const request = { model: 'claude-sonnet-5-6', max_tokens: 4000, tools, tool_choice, messages };
  let [budget, guard, used] = [fuse.newBudget({ usd: 0.5, model: request.model }), fuse.newLoopGuard(), {}];
  for (;;) {
    const room = fuse.reserve(budget, request);
    if ('stop' in room) return { stopped: room.stop };
    const sent = anthropic.messages.create({ ...request, max_tokens: room.maxTokens }, { maxRetries: 0 });
    const outcome = await sent.then((reply) => ({ reply })).catch((error: unknown) => ({ error }));
    budget = fuse.settle(room.budget, outcome);
    if ('error' in outcome) {
      const retry = fuse.retryFor(outcome.error, used);
      if (retry.waitMs === undefined) throw outcome.error;
      used = await sleep(retry.waitMs, retry.used);
      continue;
    }
    const { content, stop_reason: why } = outcome.reply;
    const call = content.find((block) => block.type === 'tool_use');
    if (why !== 'tool_use' || !call) return why === 'end_turn' ? { content } : { stopped: why };
    const before = fuse.checkCalls(guard, [call]);
    const text = before.alarms[0] ? 'Not run.' : await runTool(call.name, call.input);
    const after = before.alarms[0] ? before : fuse.checkResults(before.guard, [{ ...call, text }]);
    const [alarm] = after.alarms;
    if (alarm?.action === 'stop') return { stopped: alarm.message };
    const said = alarm ? `${text}\n${alarm.message}. ${alarm.advice}` : text;
    const result = { type: 'tool_result', tool_use_id: call.id, content: said } as const;
    messages.push({ role: 'assistant', content }, { role: 'user', content: [result] });
    [guard, used] = [after.guard, {}];
  }
}
