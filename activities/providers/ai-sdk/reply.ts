// The parts of a stream, gathered into a reply as it is stored.
import { randomUUID } from 'node:crypto';
import type { Usage } from '../../../src/core/budget/cost';
import { isRecord } from '../../../src/core/json';
import { callsOf, type Block } from '../../../src/core/transcript/messages';
import type { Completion, ProviderRequest } from '../provider';
import { Chunks } from './chunks';
import { parsed } from './connection';
import { sentId } from './prompt';
import { sealed, sealedThinking } from './seals';
import type { Finish, Options, StreamPart } from './specification';
import type { Target } from './target';
import { isCut, promptTokensIn } from './tokens';
import { ownName } from './tools';

type Said = { kind: 'text' | 'reasoning'; text: string; options?: Options };
type Called = { kind: 'call'; id: string; name: string; input: unknown; options?: Options };

/** By the server's word, in lower case, where the adapter's is wrong or says too little. */
const STOP_REASONS: Record<string, string | undefined> = {
  length: 'max_tokens',
  max_tokens: 'max_tokens',
  max_output_tokens: 'max_tokens',
  continuation: 'max_tokens',
  model_length: 'model_context_window_exceeded',
  model_context_window_exceeded: 'model_context_window_exceeded',
  malformed_function_call: 'schema_enforcement_failed',
  unexpected_tool_call: 'schema_enforcement_failed',
  malformed_response: 'schema_enforcement_failed',
  eos: 'end_turn',
  eos_token: 'end_turn',
  end_turn: 'end_turn',
};

const UNIFIED: Record<string, string | undefined> = {
  stop: 'end_turn',
  'tool-calls': 'end_turn',
  length: 'max_tokens',
  'content-filter': 'refusal',
};

/** The server gave up part of the way. */
const BROKEN_OFF = /^(error|other|incomplete|abort|insufficient_system_resource|network_error)$/;

export class ReplyReader {
  readonly chunks = new Chunks();
  private readonly parts: (Said | Called)[] = [];
  private readonly open = new Map<string, Said>();
  /** An adapter may drop a call that it cannot parse. */
  private readonly unfinished = new Set<string>();
  private finish?: Finish;
  private error?: unknown;

  constructor(
    private readonly request: ProviderRequest,
    private readonly target: Target,
  ) {}

  add(part: StreamPart): void {
    switch (part.type) {
      case 'raw':
        return this.chunks.add(part.rawValue);
      case 'error':
        this.error ??= part.error;
        return;
      case 'finish':
        this.finish = part;
        return;
      case 'tool-input-start':
        this.unfinished.add(part.id);
        return;
      case 'tool-call': {
        const { toolCallId: id, toolName: name, providerMetadata } = part;
        const emptied = part.input === '{}' && this.chunks.calls.find((call) => call.id === id);
        const text = emptied ? emptied.written : part.input;
        this.unfinished.delete(id);
        if (part.providerExecuted) return;
        const input = text.trim() === '' ? {} : parsed(text);
        this.parts.push({ kind: 'call', id, name, input, options: toKeep(providerMetadata) });
        return;
      }
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const kind = part.type.startsWith('text') ? 'text' : 'reasoning';
        const key = `${kind} ${part.id}`;
        if (part.type.endsWith('start') || !this.open.has(key)) {
          this.open.set(key, { kind, text: '' });
          this.parts.push(this.open.get(key)!);
        }
        const said = this.open.get(key)!;
        said.text += part.delta ?? '';
        said.options = toKeep(part.providerMetadata) ?? said.options;
      }
    }
  }

  /** Throws unless the server said that the reply was over. */
  completion(): Completion {
    const { chunks, request, target, parts } = this;
    const counted = chunks.usage(this.finish, target);
    // Nothing is said with no tokens, so a zero there is a gateway's way of not saying.
    const usage = counted?.output_tokens === 0 && parts.length > 0 ? undefined : counted;
    const wasCut = usage && isCut(request.body, promptTokensIn(usage), target);
    const ended = this.stopReason(usage);
    const stopReason = wasCut ? 'model_context_window_exceeded' : ended;
    const stopDetails = stopReason === 'refusal' ? { type: 'refusal', category: chunks.ending } : undefined;
    return {
      model: chunks.model,
      usage,
      stopReason,
      stopDetails,
      content: this.content(stopReason === 'tool_use'),
    };
  }

  private stopReason(usage?: Usage): string {
    const { chunks, finish, request } = this;
    const ending = (
      chunks.isKnown ? chunks.ending : (finish?.finishReason.raw ?? finish?.finishReason.unified)
    )?.toLowerCase();
    const named = STOP_REASONS[ending ?? ''];
    // OpenRouter follows a reply that was cut off with an error, and so does Gemini's adapter when it may not go on.
    if (named && named !== 'end_turn') return named;
    const error = chunks.error ?? this.error;
    if (error) throw new Error('The stream reported an error.', { cause: error });
    if (!ending || !finish || ending === 'interrupted' || BROKEN_OFF.test(ending))
      throw new Error(`The stream ended before the reply was whole${ending ? ` (${ending})` : ''}.`);

    const reason = chunks.isRefusal ? 'refusal' : (named ?? UNIFIED[finish.finishReason.unified] ?? ending);
    const calls = this.parts.filter((part) => part.kind === 'call');
    if (reason !== 'end_turn' || calls.length + this.unfinished.size === 0) return reason;
    if (this.unfinished.size === 0 && calls.every(({ input }) => isRecord(input))) return 'tool_use';
    return (usage?.output_tokens ?? 0) >= request.maxTokens ? 'max_tokens' : 'schema_enforcement_failed';
  }

  private content(withCalls: boolean): Block[] {
    const { request, target, chunks } = this;
    const { signer } = target;
    const ids = new Set(request.body.messages.flatMap(({ content }) => callsOf(content).map(({ id }) => id)));
    const blocks = this.parts.flatMap((part): Block[] => {
      const { options } = part;
      if (part.kind !== 'call') {
        const { kind, text } = part;
        if (kind === 'reasoning') return [sealedThinking(signer, text.toWellFormed(), options)];
        if (text.trim() === '') return options ? [sealed(signer, { of: 'text', blank: text, options })] : [];
        if (!options) return [{ type: 'text', text }];
        return [{ type: 'text', text }, sealed(signer, { of: 'text', options })];
      }
      if (!withCalls) return [];
      // Some servers number the calls of each reply from 0, and the next model may be one that takes only plain ids.
      const isUsable = /^[\w-]{1,64}$/.test(part.id) && !ids.has(part.id);
      const id = isUsable ? part.id : `call_${randomUUID().replaceAll('-', '')}`;
      const givenId = part.id && !ids.has(part.id) && sentId(id, target) !== part.id ? part.id : undefined;
      ids.add(id).add(part.id);
      const call: Block = { type: 'tool_use', id, name: ownName(request.body, part.name), input: part.input };
      return (options ?? givenId) ? [call, sealed(signer, { of: 'call', id, givenId, options })] : [call];
    });
    const { reasoningDetails: reasoning_details, reasoningTokens: hiddenTokens } = chunks;
    const reader = target.adapter === 'openrouter' ? 'openrouter' : 'openaiCompatible';
    const options = reasoning_details.length > 0 ? { [reader]: { reasoning_details } } : undefined;
    return options || hiddenTokens
      ? [...blocks, sealed(signer, { of: 'message', options, hiddenTokens })]
      : blocks;
  }
}

/** OpenRouter's adapter repeats on several parts what `Chunks` keeps once. */
function toKeep({ openrouter, ...others }: Options = {}): Options | undefined {
  const { reasoning_details, ...rest } = openrouter ?? {};
  const kept = Object.entries({ ...others, openrouter: rest }).filter(
    ([, own]) => Object.keys(own ?? {}).length,
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
