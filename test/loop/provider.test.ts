// A provider that is not Anthropic's, and has only what the interface requires.
import { buildActivities } from '../../activities';
import { compileAgents } from '../../src/agent/compile-agent';
import { agentQueue } from '../../src/core/ids';
import { World } from '../../src/testing/in-process/world';
import { anAgent, tool } from '../support/in-process';

const USUAL = { tokensPerByte: 3, imageTokens: 6000 };
const usage = { input_tokens: 100, output_tokens: 10 };
const says = (text) => ({ usage, stopReason: 'end_turn', content: [{ type: 'text', text }] });

/** Each of `replies` is returned or, if it is an error, thrown. */
async function runOn({ replies, bounds = USUAL, task = 'Do it.', ...options }) {
  const sent = [];
  const provider = {
    async send(request) {
      const reply = replies[sent.push(request) - 1];
      if (reply instanceof Error) throw reply;
      return reply;
    },
    fault: ({ message }) => ({ errorClass: 'auth', message, unbilled: true }),
    bounds,
    capabilities: () => ({ idleMs: 1000 }),
    secrets: ['dummy-key-123'],
  };
  const [agent, world] = [anAgent({ prices: { input: 1, output: 1 }, ...options }), new World()];
  try {
    world.addWorker(buildActivities(compileAgents([agent]), { provider }), [agentQueue(agent.name)]);
    return { report: await world.client.run(agent, task), sent };
  } finally {
    await world.close();
  }
}

test('a run calls its tools and is charged through another provider', async () => {
  const call = { type: 'tool_use', id: 'c1', name: 'look', input: {} };
  const { report, sent } = await runOn({
    replies: [{ usage, stopReason: 'tool_use', content: [call] }, says('Done.')],
    tools: { look: tool(() => 'a heron') },
  });
  expect(report).toMatchObject({ text: 'Done.', spend: { usd: 0.00022 } });
  expect(JSON.stringify(sent[1].body.messages.at(-1))).toContain('a heron');
});

test('the provider classes its own errors, and its secrets stay out of them', async () => {
  const { report } = await runOn({ replies: [new Error('No such key: dummy-key-123')] });
  expect(report).toMatchObject({ reason: 'auth', spend: { usd: 0 } });
  expect(report.message).toContain('No such key: [redacted]');
});

test.each([
  ['a byte', 'x'.repeat(10_000), { tokensPerByte: 30 }],
  [
    'an image',
    [{ type: 'image', source: { type: 'url', url: 'http://127.0.0.1/a.png' } }],
    { imageTokens: 300_000 },
  ],
])("a call is reserved for by the provider's tokens for %s", async (_, task, dearer) => {
  const options = { replies: [says('Done.')], task, limits: { usd: 0.2 } };
  expect((await runOn(options)).report.text).toBe('Done.');
  const { report, sent } = await runOn({ ...options, bounds: { ...USUAL, ...dearer } });
  expect([report.reason, sent]).toEqual(['budget', []]);
});
