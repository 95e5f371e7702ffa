// OpenTelemetry's spans. Each call to a model is a turn, and the next call's input has its results.
import { LRUCache } from 'lru-cache';
import { isUnique } from '../copies';
import { costOf } from '../cost';
import { countOf, fieldsOf, stringOf, textOf, unpacked } from '../fields';
import { resultOf, type Recording } from '../recording';
import type { Format } from './format';
import { readMessage } from './messages';
import { holdsSpans, spansIn, type Span } from './spans';

type Link = Pick<Span, 'parent' | 'operation'>;

/** Spans are exported as they end. About this many characters of them are gathered, to put them in order. */
const GATHERED = 16_000_000;
const NO_CONTENT =
  'its spans hold no gen_ai.input.messages or gen_ai.output.messages; record them with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true';

export const otlp: Format = {
  name: 'otlp',
  claims: holdsSpans,

  reader(runs) {
    const links = new LRUCache<string, Link>({ max: 50_000 });
    let gathered: Span[] = [];
    let size = 0;
    let anyMessages = false;

    function drain(): void {
      const spans = gathered.sort((a, b) => a.start - b.start);
      [gathered, size] = [[], 0];
      const faults: unknown[] = [];
      for (const span of spans) {
        try {
          if (span.operation === 'execute_tool') readTool(span, runs(runOf(span, links)));
          else if (isChat(span)) readChat(span, runs(runOf(span, links)));
        } catch (error) {
          faults.push(error);
        }
      }
      if (faults.length > 0) throw faults[0];
    }

    return {
      read(record) {
        for (const span of spansIn(record)) {
          // An exporter that tries again sends a span twice.
          if (span.id && links.has(span.id)) continue;
          if (span.id) links.set(span.id, { parent: span.parent, operation: span.operation });
          anyMessages ||= isChat(span);
          gathered.push(span);
        }
        size += JSON.stringify(record).length;
        if (size > GATHERED) drain();
      },
      end() {
        drain();
        if (!anyMessages) throw new Error(NO_CONTENT);
      },
    };
  },
};

const hasMessages = ({ attributes }: Span) =>
  'input.messages' in attributes || 'output.messages' in attributes;

const isChat = (span: Span) =>
  span.operation
    ? /^(chat|generate_content|text_completion)$/.test(textOf(span.operation))
    : hasMessages(span);

/** A subagent is a run of its own. Otherwise a run is a conversation or, where none is named, an agent or a trace. */
function runOf(span: Span, links: LRUCache<string, Link>): string | undefined {
  let agent: string | undefined;
  const passed = new Set<string>();
  for (let id = span.parent; id && !passed.has(id); id = links.get(id)?.parent) {
    passed.add(id);
    const link = links.get(id);
    if (link?.operation === 'execute_tool') return agent ?? id;
    // A span that has not ended yet is most likely the agent's.
    if (!link) agent ??= id;
    else if (link.operation === 'invoke_agent') {
      if (agent) return agent;
      agent = id;
    }
  }
  return stringOf(span.attributes['conversation.id']) ?? agent ?? span.trace;
}

function messagesIn({ attributes }: Span, name: string): unknown[] {
  const messages = unpacked(attributes[name] ?? []);
  if (!Array.isArray(messages))
    throw new Error(`gen_ai.${name} is not a JSON list; it may have been cut short`);
  return messages;
}

function readChat(span: Span, run: Recording): void {
  if (!hasMessages(span) && !span.failed) throw new Error(NO_CONTENT);
  const input = messagesIn(span, 'input.messages');
  // Each request repeats the history, which is news only in the first.
  const known = run.turns > 0 ? input.findLastIndex((each) => fieldsOf(each).role === 'assistant') + 1 : 0;
  for (const message of input.slice(known)) readMessage(message, run);

  // Further messages are other choices for the same turn.
  const [reply] = messagesIn(span, 'output.messages');
  if (!reply) return;
  readMessage(reply, run);
  const { attributes } = span;
  const used = (name: string) => countOf(attributes[`usage.${name}_tokens`]);
  const read = used('cache_read.input');
  const written = used('cache_write.input') || used('cache_creation.input');
  run.turn.ids.push(...[span.id, attributes['response.id']].filter(isUnique));
  run.turn.cost = costOf(attributes['response.model'] ?? attributes['request.model'], {
    input_tokens: Math.max(0, used('input') - read - written),
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    output_tokens: used('output'),
  });
}

/** Only a tool's own span says whether it failed. */
function readTool({ attributes, failed }: Span, run: Recording): void {
  const [id, result] = [attributes['tool.call.id'], attributes['tool.call.result']];
  if (id !== undefined && result !== undefined) run.result(id, resultOf(textOf(result), failed));
}
