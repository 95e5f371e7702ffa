// Real exchanges with other makers, replayed through their real adapters.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { routeTo } from '../../src/agent/model-price';
import { chargeFor } from '../../src/core/budget/charge';
import { callsOf, textOf } from '../../src/core/transcript/messages';
import { events, PRICE, served, VERSIONS } from '../support/adapters';

const folder = join(process.env.LOOPFUSE_DATA ?? '', 'recorded/providers');
const exchangesOf = (name) => JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8')).exchanges;

/** Costs are in millionths of a dollar: 1 for a token of input, 10 of output, 0.1 of cache read and 1.25 written. */
const says = (text, cost) => ({ stop: 'end_turn', text: expect.stringMatching(text), calls: [], cost });
const uses = (calls, cost) => ({ stop: 'tool_use', text: '', calls, cost });
const cut = (cost, text = /^$/) => ({ ...says(text, cost), stop: 'max_tokens' });
const refused = (errorClass, tooLong = false) => ({ errorClass, tooLong, unbilled: true });

const BOTH = ['lookup_harbor_label {}', 'lookup_orchard_label {}'];
const WEATHER = ['get_weather {"city":"Tokyo, Japan"}'];
const EXPECTED = {
  'deepseek-cache-split': [says(/^cached$/, 113.6), says(/^cached$/, 113.6)],
  'gemini-compatible-totals-do-not-add-up': [uses(['get_current_time {}'], 775), says(/is Noon\.$/, 406)],
  'gemini-cut-by-length': [cut(255, /^Thomas, .* The smell of$/s)],
  'gemini-cut-while-thinking': [cut(35)],
  'gemini-oversized-prompt-as-429': [refused('validation', true)],
  'gemini-parallel-calls-no-ids': [uses(BOTH, 430)],
  'gemini-signature-rising-prompt-count': [
    uses(['get_country {}'], 2149),
    says(/^The .* Mexico City\.$/, 337),
  ],
  'llamacpp-context-too-long': [refused('validation', true)],
  'llamacpp-cut-inside-call': [cut(217.4)],
  'openai-cache-write-read': [says(/^OK$/, 5073), says(/^OK$/, 459.2)],
  'openai-cap-spent-on-reasoning': [cut(340)],
  'openai-chat-cut-by-length': [cut(261)],
  'openai-chat-parallel-calls': [uses(BOTH, 607)],
  'openai-context-too-long': [refused('validation', true)],
  'openai-cut-inside-call': [cut(243)],
  'openai-parallel-calls': [uses(BOTH, 650)],
  'openai-pro-mode-hidden-input': [says(/^Paris$/, 1849)],
  'openai-reasoning-and-call': [uses(WEATHER, 748), says(/^Tokyo, Japan is currently/, 1026)],
  'openai-structured-output': [says(/^{"title":"Seattle Rust Meetup".*}$/, 455)],
  'openai-unknown-model': [refused('validation')],
  'openrouter-429': Array(3).fill(refused('rate_limit')),
  'openrouter-error-inside-200': [cut(0)],
  'openrouter-reasoning-and-call': [uses(WEATHER, 791), says(/^Tokyo, Japan is currently/, 1520.75)],
};

function kindsFor({ path }) {
  if (path.endsWith('/responses')) return ['responses'];
  if (path.includes('/models/')) return ['gemini'];
  return path.startsWith('/api/') ? ['openrouter', 'compatible', 'chat'] : ['compatible', 'chat'];
}

/** A reply that was recorded whole, as the stream that would have carried it. */
function asEvents(body) {
  if (body.candidates) return events(body);
  if (body.choices) {
    const [{ message, finish_reason }] = body.choices;
    const delta = { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ index, ...call })) };
    return events({ ...body, choices: [{ index: 0, delta, finish_reason }] });
  }
  const items = body.output.flatMap((item, output_index) => [
    { type: 'response.output_item.added', output_index, item },
    ...(item.content ?? []).map(({ text }) => ({
      type: 'response.output_text.delta',
      item_id: item.id,
      delta: text,
    })),
    { type: 'response.output_item.done', output_index, item },
  ]);
  return events(...items, { type: 'response.completed', response: body });
}

const replyOf = ({ status, headers, sse, body }) =>
  status === 200 ? (sse ?? asEvents(body)) : () => Response.json(body, { status, headers });

function summary({ fault, ...completion }) {
  if (fault) return { errorClass: fault.errorClass, tooLong: fault.tooLong, unbilled: fault.unbilled };
  expect(completion.heard).toBe(textOf(completion.content));
  return {
    stop: completion.stopReason,
    text: completion.heard,
    calls: callsOf(completion.content).map(({ name, input }) => `${name} ${JSON.stringify(input)}`),
    cost: chargeFor(completion, { model: 'm', price: PRICE }).nano / 1000,
  };
}

(process.env.LOOPFUSE_DATA ? describe : describe.skip).each(VERSIONS)('recorded, through %s', (version) => {
  test('every recording has its expectation', () => {
    expect(
      readdirSync(folder)
        .map((file) => file.replace('.json', ''))
        .sort(),
    ).toEqual(Object.keys(EXPECTED).sort());
  });

  test.each(Object.keys(EXPECTED))('%s', async (name) => {
    const exchanges = exchangesOf(name);
    // The recording has a placeholder where its prompt was.
    const body = name.includes('oversized') ? { messages: [{ role: 'user', content: 'a'.repeat(5e6) }] } : {};
    for (const kind of kindsFor(exchanges[0])) {
      const { ask } = served(version, kind);
      const got = [];
      for (const exchange of exchanges) got.push(summary(await ask(replyOf(exchange), body)));
      expect({ kind, got }).toEqual({ kind, got: EXPECTED[name] });
    }
  });

  test.each([
    ['openai-cache-write-read', 'openai', 'gpt-5.6', [4, 20, 0.4, 5]],
    ['openai-cap-spent-on-reasoning', 'openai', 'gpt-5.6', [4, 20, 0.4, 5]],
    ['openai-chat-cut-by-length', 'openai', 'gpt-4.1-mini', [0.4, 1.6, 0.1, 0.4]],
    ['openai-chat-parallel-calls', 'openai', 'gpt-4o', [2.5, 10, 1.25, 2.5]],
    ['openai-reasoning-and-call', 'openai', 'gpt-5.2', [1.75, 14, 0.175, 1.75]],
    ['gemini-parallel-calls-no-ids', 'google', 'gemini-2.5-flash', [0.3, 2.5, 0.03, 0.3]],
    ['gemini-signature-rising-prompt-count', 'google', 'gemini-3-pro-preview', [2, 12, 0.2, 2]],
    [
      'gemini-compatible-totals-do-not-add-up',
      'gemini',
      'gemini-2.5-pro-preview-05-06',
      [1.5, 10, 0.15, 1.5],
    ],
    ['deepseek-cache-split', 'deepseek', 'deepseek-v4-flash', [0.3, 1.2, 0.006, 0.3]],
    // OpenRouter's own figure takes the place of the catalogue's, and the two agree.
    ['openrouter-reasoning-and-call', 'openrouter', 'openai/gpt-5.2', [1.75, 14, 0.175, 1.75]],
  ])('%s is charged at its listed price', async (name, provider, id, rates) => {
    const route = { ...routeTo(id, undefined, name, provider), via: { provider } };
    for (const exchange of exchangesOf(name)) {
      const completion = await served(version, kindsFor(exchange)[0], { id }).ask(replyOf(exchange));
      const { nano, input, output, cacheRead, cacheWrite } = chargeFor(completion, route);
      const micro = [input, output, cacheRead, cacheWrite].reduce((sum, n, i) => sum + n * rates[i], 0);
      expect(nano / 1000).toBeCloseTo(micro, 2);
    }
  });

  test('a deployment with the name of a cheap model is charged for the model that answers', async () => {
    const [exchange] = exchangesOf('openai-chat-parallel-calls');
    const completion = await served(version, 'chat').ask(replyOf(exchange));
    const costAs = (id) => chargeFor(completion, routeTo(id, undefined, id)).nano;
    expect(costAs('gpt-4o-mini')).toBe(costAs('gpt-4o'));
  });

  test('the same 429 of Gemini is a rate limit for a prompt that can fit', async () => {
    const [exchange] = exchangesOf('gemini-oversized-prompt-as-429');
    const { fault } = await served(version, 'gemini').ask(replyOf(exchange));
    expect(fault).toMatchObject({ errorClass: 'rate_limit', retryAfterMs: 48_000, tooLong: false });
  });

  const ENCRYPTED = /"reasoning.encrypted"/;
  test.each([
    [
      'openai-reasoning-and-call',
      'responses',
      (sse) => /output_item.done\n.*?"encrypted_content":"(.+?)"/.exec(sse)[1],
    ],
    ['gemini-signature-rising-prompt-count', 'gemini', (sse) => /"thoughtSignature": "(.+?)"/.exec(sse)[1]],
    ...['openrouter', 'compatible'].map((kind) => [
      'openrouter-reasoning-and-call',
      kind,
      (sse) => /"data":"(.+?)"/.exec(sse.split('\n').find((line) => ENCRYPTED.test(line)))[1],
    ]),
  ])('%s: its reasoning goes back through %s, and to no other model', async (name, kind, secretIn) => {
    const [first, second] = exchangesOf(name);
    const { content } = await served(version, kind).ask(first.sse);
    const result = { type: 'tool_result', tool_use_id: callsOf(content)[0].id, content: 'ok' };
    const messages = [
      { role: 'user', content: 'Go.' },
      { role: 'assistant', content },
      { role: 'user', content: [result] },
    ];
    const requestTo = async (id = undefined) => {
      const { ask, sent } = served(version, kind, { id });
      await ask(second.sse, { messages });
      return JSON.stringify(sent[0]);
    };
    expect((await requestTo()).split(secretIn(first.sse))).toHaveLength(2);
    expect(await requestTo()).toBe(await requestTo());
    expect(await requestTo('another')).not.toContain(secretIn(first.sse));
  });
});
