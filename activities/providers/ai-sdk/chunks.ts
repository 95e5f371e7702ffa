// What the server's own chunks say. Adapters turn a missing count into 0, drop the usage that comes with an error,
// and may report a finish that the server never sent, so money and endings are read from here.
import type { Usage } from '../../../src/core/budget/cost';
import { isRecord } from '../../../src/core/json';
import type { Finish } from './specification';

interface Details {
  cached_tokens?: number;
  cache_write_tokens?: number;
  reasoning_tokens?: number;
}

/** The fields of Chat Completions, of Responses and of Gemini. */
interface RawUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: Details;
  completion_tokens_details?: Details;
  prompt_cache_hit_tokens?: number;
  cost?: unknown;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number };

  input_tokens?: number;
  output_tokens?: number;
  input_tokens_details?: Details;
  output_tokens_details?: Details;

  promptTokenCount?: number;
  toolUsePromptTokenCount?: number;
  cachedContentTokenCount?: number;
  candidatesTokenCount?: number;
  thoughtsTokenCount?: number;
  totalTokenCount?: number;
  serviceTier?: string;
}

interface ReasoningDetail {
  type?: string;
  text?: string;
  summary?: string;
  signature?: string;
}

interface Delta {
  reasoning_details?: ReasoningDetail[];
  refusal?: string;
  tool_calls?: { index?: number; id?: string; function?: { arguments?: string } }[];
}

interface Chunk {
  type?: string;
  model?: unknown;
  modelVersion?: unknown;
  choices?: { finish_reason?: string; delta?: Delta }[];
  usage?: RawUsage;
  service_tier?: string;
  response?: {
    model?: unknown;
    usage?: RawUsage;
    service_tier?: string;
    incomplete_details?: { reason?: string };
  };
  candidates?: { finishReason?: string }[];
  promptFeedback?: { blockReason?: string };
  usageMetadata?: RawUsage;
  error?: unknown;
}

const DEAR_TIER = /priority|fast/i;

export class Chunks {
  /** Whether the stream is in one of the three formats. If not, there is only the adapter's word. */
  isKnown = false;
  /** Why the reply ended, in the server's word. */
  ending?: string;
  /** The model that answered. Behind an alias or a deployment, it may be a dearer one than was asked for. */
  model?: string;
  isRefusal = false;
  error?: unknown;
  /** OpenRouter's form of reasoning, which must go back with the message. */
  readonly reasoningDetails: ReasoningDetail[] = [];
  /** The calls of Chat Completions. OpenRouter's adapter gives `{}` for arguments that it cannot parse. */
  readonly calls: { index?: number; id?: string; written: string }[] = [];
  private counts?: RawUsage;
  private tier?: string;

  add(value: unknown): void {
    if (!isRecord(value)) return;
    const chunk = value as Chunk;
    const { choices, response, candidates, promptFeedback, type } = chunk;
    const [choice] = Array.isArray(choices) ? choices : [];
    this.isKnown ||= Boolean(choices ?? candidates ?? promptFeedback ?? String(type).startsWith('response.'));
    const ending =
      type === 'response.completed'
        ? 'completed'
        : type === 'response.incomplete'
          ? (response?.incomplete_details?.reason ?? 'incomplete')
          : (choice?.finish_reason ?? candidates?.[0]?.finishReason ?? promptFeedback?.blockReason);
    if (ending) this.ending = ending;
    const model = chunk.model ?? response?.model ?? chunk.modelVersion;
    if (model && typeof model === 'string') this.model = model;
    // Gemini's count of the prompt can still rise in the last chunk.
    if (this.ending) this.counts = chunk.usage ?? response?.usage ?? chunk.usageMetadata ?? this.counts;
    this.tier = chunk.service_tier ?? response?.service_tier ?? chunk.usageMetadata?.serviceTier ?? this.tier;
    this.isRefusal ||= Boolean(choice?.delta?.refusal) || type === 'response.refusal.delta';
    this.error ??= chunk.error;
    for (const detail of choice?.delta?.reasoning_details ?? []) this.addReasoning(detail);
    for (const { index, id, function: called } of choice?.delta?.tool_calls ?? []) {
      const known = this.calls.findLast((call) => (id ? call.id === id : call.index === index));
      if (known) known.written += called?.arguments ?? '';
      else this.calls.push({ index, id, written: called?.arguments ?? '' });
    }
  }

  private addReasoning(detail: ReasoningDetail): void {
    const last = this.reasoningDetails.at(-1);
    const field =
      detail.type === 'reasoning.text' ? 'text' : detail.type === 'reasoning.summary' && 'summary';
    if (!field || !last || last.type !== detail.type || last.signature) {
      this.reasoningDetails.push({ ...detail });
      return;
    }
    const filled = Object.entries(detail).filter(([, value]) => value);
    Object.assign(last, Object.fromEntries(filled), { [field]: (last[field] ?? '') + (detail[field] ?? '') });
  }

  get reasoningTokens(): number | undefined {
    const { completion_tokens_details, output_tokens_details, thoughtsTokenCount } = this.counts ?? {};
    return (completion_tokens_details ?? output_tokens_details)?.reasoning_tokens ?? thoughtsTokenCount;
  }

  /** Undefined unless both the prompt and the reply were counted. */
  usage(finish: Finish | undefined, { isOpenRouter }: { isOpenRouter: boolean }): Usage | undefined {
    const { counts } = this;
    const tokens = this.isKnown ? counts && tokensIn(counts) : finish && tokensAt(finish);
    const { prompt, output, cacheRead = 0, cacheWrite = 0 } = tokens ?? {};
    if (!prompt || output === undefined) return undefined;
    // Other servers have a `cost` too, in units of their own.
    const hasCost = typeof counts?.cost === 'number' && (isOpenRouter || 'is_byok' in counts);
    const upstream = counts?.is_byok ? counts.cost_details?.upstream_inference_cost : 0;
    return {
      input_tokens: prompt - cacheRead - cacheWrite,
      cache_read_input_tokens: cacheRead,
      cache_creation_input_tokens: cacheWrite,
      output_tokens: output,
      ...(DEAR_TIER.test(this.tier ?? '') && { speed: 'fast' }),
      ...(hasCost && typeof upstream === 'number' && { billedUsd: (counts.cost as number) + upstream }),
    };
  }
}

interface Tokens {
  /** With the cached ones. */
  prompt?: number;
  cacheRead?: number;
  cacheWrite?: number;
  output?: number;
}

const count = (...values: unknown[]) => values.find((value): value is number => typeof value === 'number');

function tokensIn(usage: RawUsage): Tokens {
  const asked = count(usage.prompt_tokens, usage.input_tokens, usage.promptTokenCount);
  if (asked === undefined) return {};
  const prompt = asked + (usage.toolUsePromptTokenCount ?? 0);
  const details = usage.prompt_tokens_details ?? usage.input_tokens_details;
  const said = count(usage.completion_tokens, usage.output_tokens, usage.candidatesTokenCount);
  const total = count(usage.total_tokens, usage.totalTokenCount);
  // xAI, and Gemini on its compatible route, show reasoning only in the total.
  const output = Math.max((said ?? 0) + (usage.thoughtsTokenCount ?? 0), (total ?? 0) - prompt);
  return {
    prompt,
    cacheRead: count(details?.cached_tokens, usage.prompt_cache_hit_tokens, usage.cachedContentTokenCount),
    cacheWrite: count(details?.cache_write_tokens),
    output: count(said, total) === undefined ? undefined : output,
  };
}

function tokensAt({ usage }: Finish): Tokens {
  const { total, cacheRead, cacheWrite } = usage?.inputTokens ?? {};
  return { prompt: total, cacheRead, cacheWrite, output: usage?.outputTokens?.total };
}
