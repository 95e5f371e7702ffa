// Writes one story as each program would record it. A story is a list of calls, PERSON and COMPACTION.
import { randomUUID } from 'node:crypto';

export const PERSON = 'person';
export const COMPACTION = 'compaction';
export const MODEL = 'claude-sonnet-4-6';
/** Every turn uses 1,000 fresh, 10,000 cached and 100 output tokens. */
export const TURN = { usd: 0.0075, tokens: 11_100 };

export const calls = (count, make = undefined) =>
  Array.from({ length: count }, (_, n) => ({
    id: randomUUID(),
    input: { path: 'a.txt' },
    text: 'same',
    ...make?.(n),
  }));

export const jsonl = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join('');

const written = (person, compaction, call) => (story) =>
  story.flatMap((step) => (step === PERSON ? person : step === COMPACTION ? compaction : call(step)));

const chained = (lines, id, parent) => {
  const ids = lines.map(() => randomUUID());
  return lines.map((line, at) => ({ ...line, [id]: ids[at], [parent]: ids[at - 1] ?? null }));
};

const claudeLines = written(
  [{ type: 'user', message: { role: 'user', content: 'Go.' } }],
  [
    { type: 'system', subtype: 'compact_boundary' },
    { type: 'user', isCompactSummary: true, message: { role: 'user', content: 'So far...' } },
  ],
  ({ id, input, text, failed }) => [
    ...[
      [{ type: 'thinking', thinking: 'Hm.' }, 1],
      [{ type: 'tool_use', id, name: 'look', input }, 100],
    ].map(([block, output_tokens]) => ({
      type: 'assistant',
      message: {
        id: `msg_${id}`,
        model: MODEL,
        content: [block],
        usage: { input_tokens: 1000, cache_read_input_tokens: 10_000, output_tokens },
      },
    })),
    {
      type: 'user',
      message: { content: [{ type: 'tool_result', tool_use_id: id, content: text, is_error: failed }] },
    },
    { type: 'user', message: { content: '<system-reminder>Keep a list.</system-reminder>' } },
  ],
);
export const claudeCode = (story) => chained(claudeLines(story), 'uuid', 'parentUuid');

export function codex(story) {
  const item = (payload) => ({ type: 'response_item', payload });
  let turns = 0;
  return written(
    [item({ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'Go.' }] })],
    [{ type: 'compacted', payload: { message: 'So far...' } }],
    ({ id, input, text, failed }) => {
      turns += 1;
      const total_token_usage = {
        input_tokens: 11_000 * turns,
        cached_input_tokens: 10_000 * turns,
        output_tokens: 100 * turns,
      };
      const count = { type: 'event_msg', payload: { type: 'token_count', info: { total_token_usage } } };
      const output = `Exit code: ${failed ? 1 : 0}\nWall time: ${turns} seconds\nOutput:\n${text}`;
      return [
        { type: 'turn_context', payload: { model: MODEL } },
        item({ type: 'reasoning' }),
        { type: 'world_state', payload: {} },
        item({ type: 'function_call', call_id: id, name: 'look', arguments: JSON.stringify(input) }),
        count,
        item({ type: 'function_call_output', call_id: id, output }),
        count,
      ];
    },
  )(story);
}

const piLines = written(
  [{ type: 'message', message: { role: 'user', content: 'Go.' } }],
  [{ type: 'compaction', summary: 'So far...' }],
  ({ id, input, text, failed }) =>
    [
      {
        role: 'assistant',
        model: 'a-model-with-no-listed-price',
        timestamp: 1.7e12,
        content: [{ type: 'toolCall', id, name: 'look', arguments: input }],
        usage: { input: 1000, cacheRead: 10_000, output: 100, cost: { total: TURN.usd } },
      },
      { role: 'toolResult', toolCallId: id, content: [{ type: 'text', text }], isError: failed },
    ].map((message) => ({ type: 'message', message })),
);
export const pi = (story) => [{ type: 'session', id: 's' }, ...chained(piLines(story), 'id', 'parentId')];

export const modelMessages = written(
  [{ role: 'user', content: 'Go.' }],
  [],
  ({ id, input, text, failed }) => {
    const call = { toolCallId: id, toolName: 'look' };
    const output = { type: failed ? 'error-text' : 'text', value: text };
    return [
      { role: 'assistant', content: [{ type: 'tool-call', ...call, input }] },
      { role: 'tool', content: [{ type: 'tool-result', ...call, output }] },
    ];
  },
);

export function uiMessages(story) {
  const messages = [];
  for (const step of story) {
    if (step === PERSON)
      messages.push(
        { role: 'user', parts: [{ type: 'text', text: 'Go.' }] },
        { role: 'assistant', parts: [] },
      );
    else {
      const { id, input, text, failed } = step;
      const outcome = failed
        ? { state: 'output-error', errorText: text }
        : { state: 'output-available', output: text };
      messages
        .at(-1)
        .parts.push({ type: 'step-start' }, { type: 'tool-look', toolCallId: id, input, ...outcome });
    }
  }
  return messages;
}

export const genAi = written(
  [{ role: 'user', parts: [{ type: 'text', content: 'Go.' }] }],
  [],
  ({ id, input, text, failed }) => [
    { role: 'assistant', parts: [{ type: 'tool_call', id, name: 'look', arguments: input }] },
    { role: 'tool', parts: [{ type: 'tool_call_response', id, response: failed ? `Error: ${text}` : text }] },
  ],
);

/** The attributes of each call to the model. */
export const chatAttributes = (story) =>
  genAi(story).flatMap((message, at, all) =>
    message.role === 'assistant'
      ? {
          'gen_ai.operation.name': 'chat',
          'gen_ai.request.model': MODEL,
          'gen_ai.input.messages': JSON.stringify(all.slice(0, at)),
          'gen_ai.output.messages': JSON.stringify([message]),
          'gen_ai.usage.input_tokens': 11_000,
          'gen_ai.usage.cache_read.input_tokens': 10_000,
          'gen_ai.usage.output_tokens': 100,
        }
      : [],
  );

export const span = (spanId, parentSpanId, attributes, start = 0) => ({
  traceId: 't',
  spanId,
  parentSpanId,
  startTimeUnixNano: String(start),
  attributes: Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: String(value) } : { stringValue: value },
  })),
});

export const chatSpans = (story, parent = 'agent') =>
  chatAttributes(story).map((attributes, at) => span(randomUUID(), parent, attributes, at));

export const exported = (spans) => [{ resourceSpans: [{ scopeSpans: [{ spans }] }] }];

export const otlp = (story) => exported(chatSpans(story).reverse());

export const printedSpans = (story) => chatAttributes(story).map((attributes) => ({ attributes }));
