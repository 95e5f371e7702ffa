// A request as the options of `doStream`, with the settings that keep each maker's bill within the reservation.
import { configOf } from '../../../src/agent/model-host';
import { isRecord } from '../../../src/core/json';
import type { RequestBody } from '../../../src/core/model/request';
import { blocksOf } from '../../../src/core/transcript/messages';
import type { Effort } from '../../../src/core/transcript/types';
import type { ProviderRequest } from '../provider';
import { promptOf } from './prompt';
import type { CallOptions, Options, PromptMessage } from './specification';
import { isOpenAis, type Target } from './target';
import { isStrict, toolsOf, withItems } from './tools';

/** With room for more than this, Gemini's adapter goes on in a second request. */
const GEMINI_OUTPUT_TOKENS = 65_536;

export interface Call {
  options: CallOptions;
  /** Fields of the body that the adapter has no option for. */
  addToBody?: object;
}

export function callOf(request: ProviderRequest, target: Target, given: Options = {}): Call {
  const { body, maxTokens } = request;
  const { adapter, model } = target;
  const tools = toolsOf(body, target);
  const { effort, format } = body.output_config ?? {};
  const schema = format && withItems(format.schema);
  const strict = schema && isStrict(schema);
  const isEnforced = schema && canEnforce(target, { hasTools: tools.length > 0, strict });
  const prompt = [...systemOf(body, isEnforced ? undefined : schema), ...promptOf(body.messages, target)];
  const routing = target.isOpenRouter ? openRouterFields(request, target, prompt) : undefined;
  const defaults = defaultsFor(request, target, { strict, routing });
  return {
    options: {
      prompt,
      maxOutputTokens: adapter === 'google' ? Math.min(maxTokens, GEMINI_OUTPUT_TOKENS) : maxTokens,
      ...(tools.length > 0 && { tools, toolChoice: body.tool_choice }),
      ...(isEnforced && { responseFormat: { type: 'json', schema } }),
      ...(model.specificationVersion !== 'v3' && !routing && { reasoning: effort }),
      providerOptions: merged(defaults, given) as Options,
    },
    addToBody: adapter === 'openai' ? routing : undefined,
  };
}

/** Many servers hold every token of a reply to its format, so that the model could call no tool. */
function canEnforce(target: Target, { hasTools = false, strict = false }): boolean {
  const { adapter, gemini = 0, model } = target;
  if (adapter === 'openai') return !hasTools || isOpenAis(target);
  if (adapter === 'google') return !hasTools || gemini >= 3;
  if (hasTools) return false;
  if (adapter === 'openrouter') return strict;
  return 'supportsStructuredOutputs' in model && model.supportsStructuredOutputs === true;
}

/** A format that the server does not enforce is asked for in words. The runner checks the answer either way. */
function systemOf({ system }: RequestBody, schema?: object): PromptMessage[] {
  const content = [
    ...blocksOf(system).map((block) => (block.type === 'text' ? block.text : '')),
    schema &&
      `Give your final answer as JSON alone, with no code fence, to this schema: ${JSON.stringify(schema)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
  return content ? [{ role: 'system', content }] : [];
}

function defaultsFor(
  { body, showsThinking }: ProviderRequest,
  target: Target,
  { strict, routing }: { strict?: boolean; routing?: Record<string, unknown> },
): Options {
  const { adapter, namespace, model, address } = target;
  // From v4, an adapter turns the effort into its own option.
  const effort = model.specificationVersion === 'v3' && !routing ? body.output_config?.effort : undefined;
  switch (adapter) {
    case 'openai': {
      const openai = {
        // The defaults keep the conversation on OpenAI's side, and take the project's tier, which may be dearer.
        store: false,
        serviceTier: 'default',
        strictJsonSchema: strict,
        reasoningEffort: effort,
        reasoningSummary: showsThinking ? 'auto' : null,
      };
      return { openai, ...(namespace === 'azure' && { azure: openai }) };
    }
    case 'google': {
      const thinkingConfig = {
        ...(effort && geminiThinking(effort, target)),
        ...(showsThinking && { includeThoughts: true }),
      };
      return Object.keys(thinkingConfig).length > 0 ? { google: { thinkingConfig } } : {};
    }
    case 'compatible':
      return {
        [namespace]: {
          strictJsonSchema: strict,
          reasoningEffort: effort && atMostHigh(effort),
          ...(address?.hostname === 'api.openai.com' && { service_tier: 'default' }),
          ...routing,
        },
      };
    default:
      return routing ? { [namespace]: routing } : {};
  }
}

const atMostHigh = (effort: Effort) => (effort === 'low' || effort === 'medium' ? effort : 'high');

const THINKING_BUDGETS = { low: 1024, medium: 8192, high: 24_576 };

function geminiThinking(effort: Effort, { gemini = 0, model }: Target): object {
  const level = atMostHigh(effort);
  if (gemini < 3) return { thinkingBudget: THINKING_BUDGETS[level] };
  return { thinkingLevel: level === 'medium' && model.modelId.includes('gemini-3-pro') ? 'high' : level };
}

interface Routed {
  provider?: object;
}

function openRouterFields({ price, body }: ProviderRequest, { model }: Target, prompt: PromptMessage[]) {
  const { settings } = model as { settings?: Routed & { extraBody?: Routed } };
  // Ours replaces the adapter's whole field, which may say who must not see the prompt. This is the adapter's order.
  const { provider } = {
    provider: settings?.provider,
    ...configOf(model)?.extraBody,
    ...settings?.extraBody,
  };
  const effort = body.output_config?.effort;
  const hasPdf = prompt.some(
    ({ role, content }) =>
      role === 'user' && content.some((part) => part.type === 'file' && part.mediaType === 'application/pdf'),
  );
  return {
    // Its price depends on the route that it picks.
    provider: {
      ...provider,
      ...(price && { max_price: { prompt: price.input, completion: price.output, request: 0 } }),
    },
    usage: { include: true },
    // By default it may cut the middle out of a prompt, and have a PDF read by a service that charges by the page.
    transforms: [],
    ...(hasPdf && { plugins: [{ id: 'file-parser', pdf: { engine: 'native' } }] }),
    ...(effort && { reasoning: { effort: effort === 'max' ? 'xhigh' : effort } }),
  };
}

/** The user's options win, one field at a time. */
function merged(defaults: unknown, given: unknown): unknown {
  if (!isRecord(defaults) || !isRecord(given)) return given ?? defaults;
  const keys = new Set([...Object.keys(defaults), ...Object.keys(given)]);
  return Object.fromEntries([...keys].map((key) => [key, merged(defaults[key], given[key])]));
}
