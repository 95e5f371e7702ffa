// A real llama-server, on both of its routes. Its model is noise, but its streams, counts and errors are its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import Anthropic from '@anthropic-ai/sdk';
import { run } from '../support/harness';
import { llamaServer } from '../support/programs';
import { tinyModel } from '../support/tiny-model';

const KEY = 'dummy';
const prices = { input: 1, output: 5, cacheRead: 1 };
let server, url;

const ROUTES = {
  Messages: () => ({ model: 'tiny', worker: { anthropic: new Anthropic({ baseURL: url, apiKey: KEY }) } }),
  'Chat Completions': () => ({
    model: createOpenAICompatible({ name: 'llama', baseURL: `${url}/v1`, apiKey: KEY })('tiny'),
  }),
};

async function start() {
  const file = join(process.env.TEST_ROOT, 'tiny.gguf');
  writeFileSync(file, tinyModel());
  const flags = `--host 127.0.0.1 --port 0 --api-key ${KEY} -c 8192 -np 1 -t 1 --metrics --jinja --chat-template chatml`;
  // The grammar makes each reply end, and keeps it to letters.
  server = spawn(llamaServer, ['-m', file, ...flags.split(' '), '--grammar', 'root ::= [a-z]{20,40}'], {
    env: {},
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  url = await new Promise((resolve, reject) => {
    server.on('exit', () => reject(new Error(log)));
    server.stderr.on('data', (data) => {
      const [, listening] = /server is listening on (\S+)\n/.exec((log += data)) ?? [];
      if (listening) resolve(listening);
    });
  });
}

/** The server's own totals. Its count of prompt tokens leaves out those that it had cached. */
async function counted() {
  const text = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${KEY}` } })).text();
  const total = (name) => Number(new RegExp(`^llamacpp:${name}_total (\\d+)`, 'm').exec(text)[1]);
  return { input: total('prompt_tokens'), output: total('tokens_predicted') };
}

async function runOn(route, task) {
  const before = await counted();
  const { report } = await run({ script: [], prices, task, ...ROUTES[route]() });
  const after = await counted();
  return { report, input: after.input - before.input, output: after.output - before.output };
}

(llamaServer ? describe : describe.skip)('llama-server', () => {
  beforeAll(start);
  afterAll(() => server.kill('SIGKILL') && once(server, 'exit'));

  describe.each(Object.keys(ROUTES))('through %s', (route) => {
    test("a run ends, and its tokens are the server's own count", async () => {
      const { report, input, output } = await runOn(route, `Say something through ${route}.`);
      const { inputTokens, cacheReadTokens, outputTokens, usd } = report.spend;
      expect(report).toMatchObject({ status: 'answered', text: expect.stringMatching(/^[a-z]{20,40}$/) });
      expect([inputTokens - cacheReadTokens, outputTokens]).toEqual([input, output]);
      expect(usd).toBeCloseTo((inputTokens * prices.input + output * prices.output) / 1e6, 9);
    });

    test('a prompt that is too long is free', async () => {
      const { report, input } = await runOn(route, 'x'.repeat(20_000));
      expect(report).toMatchObject({ status: 'stopped', reason: 'context', spend: { usd: 0 } });
      expect(input).toBe(0);
    });
  });
});
