// What happened, as spans in OpenTelemetry's GenAI conventions. Every name of a span or an attribute is here.
import { promptTokensOf, type Charge } from '../core/budget/cost';
import { toUsd, type Nano } from '../core/budget/money';
import type { ModelAttempt, ModelOutcome } from '../core/run/protocol';
import type { Standing, Step } from '../core/run/report';
import type { ModelRoute } from '../core/run/rules';
import type { ToolCall } from '../core/tools/calls';
import type { ToolResult } from '../core/tools/results';
import type { Prompt } from '../core/transcript/context';
import type { Message } from '../core/transcript/messages';
import { contentJson, messagesOf, partsOf, type Show } from './content';

export interface Invocation {
  kind: 'agent';
  agent: string;
  standing: Standing;
  /** What this invocation used, with its subagents. */
  billed: Charge;
  unconfirmed: Nano;
  /** These are the run's totals, as its report has them. */
  run: { spent: Nano; limit?: Nano; turns: number };
  steps: Step[];
  system?: Prompt['system'];
  asked?: Message[];
  answer?: Message['content'];
}

export interface Chat {
  kind: 'chat';
  request: ModelAttempt;
  attempt: number;
  /** Undefined if the attempt was lost. */
  outcome?: ModelOutcome;
  /** What the run counts as spent for it, if its bill is unknown. */
  unconfirmed: Nano;
}

export interface ToolUse {
  kind: 'tool';
  call: Partial<ToolCall> & { name: string };
  turn: number;
  attempt: number;
  /** Undefined if the attempt was lost. */
  result?: ToolResult;
}

export type Operation = Invocation | Chat | ToolUse;

type Attributes = Record<string, string | number | string[] | undefined>;

export interface SpanFacts {
  name: string;
  isClient?: true;
  attributes: Attributes;
  events?: { name: string; time: number; attributes: Attributes }[];
  error?: { type: string; message?: string };
}

export interface SpanOptions {
  cloudOf: (model: string) => keyof typeof PROVIDERS | undefined;
  /** Makes text fit to send. Without it, nothing that people, the model or tools wrote is sent. */
  show?: Show;
}

const PROVIDERS = { bedrock: 'aws.bedrock', vertex: 'gcp.vertex_ai', foundry: 'anthropic' };

/** Where the conventions' name is not the first word of the AI SDK's. */
const SDK_PROVIDERS: [RegExp, string][] = [
  [/^(google\.)?vertex/, 'gcp.vertex_ai'],
  [/^google/, 'gcp.gemini'],
  [/^azure/, 'azure.ai.openai'],
  [/bedrock/, 'aws.bedrock'],
  [/^xai/, 'x_ai'],
  [/^mistral/, 'mistral_ai'],
];

function providerName({ model, via }: ModelRoute, cloudOf: SpanOptions['cloudOf']): string {
  if (via) return SDK_PROVIDERS.find(([name]) => name.test(via.provider))?.[1] ?? via.provider.split('.')[0]!;
  const cloud = cloudOf(model);
  return cloud ? PROVIDERS[cloud] : 'anthropic';
}

export function spanOf(run: string, operation: Operation, options: SpanOptions): SpanFacts {
  const span =
    operation.kind === 'agent'
      ? agentSpan(operation, options)
      : operation.kind === 'chat'
        ? chatSpan(operation, options)
        : toolSpan(operation, options);
  const common = {
    'gen_ai.operation.name': span.name.split(' ')[0],
    'gen_ai.conversation.id': run,
    'error.type': span.error?.type,
  };
  return { ...span, attributes: { ...common, ...span.attributes } };
}

function agentSpan(invocation: Invocation, { show }: SpanOptions): SpanFacts {
  const { agent, standing, billed, unconfirmed, run, steps, system, asked, answer } = invocation;
  // The words of a stop are loopfuse's own. Those of a failure can quote the task.
  const message = standing.status === 'failed' ? show?.(standing.message) : standing.message;
  return {
    name: `invoke_agent ${agent}`,
    error: standing.reason && { type: standing.reason, message },
    events: steps.map((step) => eventOf(step, show)),
    attributes: {
      'gen_ai.agent.name': agent,
      ...usage(billed, unconfirmed),
      'loopfuse.status': standing.status,
      'loopfuse.reason': standing.reason,
      'loopfuse.cause': standing.status === 'stopped' ? standing.diagnosis?.cause : undefined,
      'loopfuse.run.turns': run.turns,
      'loopfuse.run.cost_usd': toUsd(run.spent),
      'loopfuse.run.limit_usd': run.limit && toUsd(run.limit),
      ...(show && {
        'gen_ai.system_instructions': system && contentJson(partsOf(system), show),
        'gen_ai.input.messages': asked && contentJson(messagesOf(asked), show),
        'gen_ai.output.messages': answer && output(answer, standing.status, show),
      }),
    },
  };
}

function chatSpan(
  { request, attempt, outcome, unconfirmed }: Chat,
  { cloudOf, show }: SpanOptions,
): SpanFacts {
  const { route, maxTokens, checkpoint, aside, messages } = request;
  const reply = outcome && 'reply' in outcome ? outcome.reply : undefined;
  const fault = outcome && 'fault' in outcome ? outcome.fault : undefined;
  return {
    name: `chat ${route.model}`,
    isClient: true,
    error: reply
      ? undefined
      : { type: fault?.errorClass ?? 'worker_lost', message: fault && show?.(fault.message) },
    attributes: {
      'gen_ai.provider.name': providerName(route, cloudOf),
      'gen_ai.request.model': route.model,
      'gen_ai.request.max_tokens': maxTokens,
      'gen_ai.response.finish_reasons': reply && [reply.stopReason],
      ...usage(reply?.charge, unconfirmed),
      'loopfuse.turn': checkpoint.turns + 1,
      'loopfuse.attempt': attempt,
      'loopfuse.try': checkpoint.tries?.on && checkpoint.tries.ended.length + 1,
      'loopfuse.batch': route.batch,
      'loopfuse.purpose': aside?.purpose,
      ...(show && {
        'gen_ai.input.messages': contentJson(messagesOf(messages), show),
        'gen_ai.output.messages': reply && output(reply.content, reply.stopReason, show),
      }),
    },
  };
}

function toolSpan({ call, turn, attempt, result }: ToolUse, { show }: SpanOptions): SpanFacts {
  const error =
    result?.status === 'error' ? { type: result.errorClass, message: show?.(result.text) } : undefined;
  return {
    name: `execute_tool ${call.name}`,
    error: result ? error : { type: 'worker_lost' },
    attributes: {
      'gen_ai.tool.name': call.name,
      'gen_ai.tool.call.id': call.id,
      'loopfuse.turn': turn,
      'loopfuse.attempt': attempt,
      ...(show && {
        'gen_ai.tool.call.arguments': contentJson(call.input, show),
        'gen_ai.tool.call.result': result?.text ? show(result.text) : undefined,
      }),
    },
  };
}

const usage = (billed: Charge | undefined, unconfirmed: Nano): Attributes => ({
  'gen_ai.usage.input_tokens': billed && promptTokensOf(billed),
  'gen_ai.usage.output_tokens': billed?.output,
  'gen_ai.usage.cache_read.input_tokens': billed?.cacheRead,
  'gen_ai.usage.cache_write.input_tokens': billed?.cacheWrite,
  'loopfuse.cost_usd': toUsd((billed?.nano ?? 0) + unconfirmed),
  'loopfuse.unconfirmed_usd': toUsd(unconfirmed),
});

const output = (content: Message['content'], reason: string, show: Show) =>
  contentJson([{ role: 'assistant', parts: partsOf(content), finish_reason: reason }], show);

const EVENTS = { retry: 'retry', warn: 'warning', escalate: 'tool_error', stop: 'stop', continue: 'note' };

function eventOf(step: Step, show?: Show) {
  const isGuard = step.kind === 'tool' && step.decision === 'warn';
  return {
    name: `loopfuse.${isGuard ? 'guard_warning' : EVENTS[step.decision]}`,
    time: Date.parse(step.time),
    attributes: {
      'loopfuse.turn': step.loop_iteration,
      'loopfuse.message': isGuard ? step.message : show?.(step.message),
      'gen_ai.tool.name': (step.kind === 'tool' && step.last_tool) || undefined,
      'error.type': step.error_class ?? undefined,
    },
  };
}
