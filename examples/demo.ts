// Three short runs of billing.ts. The workflow, the server and the tools are real; the model is scripted.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { ScriptedModel, type Script } from 'loopfuse/testing';

const CLI = join(__dirname, '../dist/cli/main.js');

const search = (email: string) => [{ name: 'search_orders', input: { email } }];

const scenes: { title: string; task: string; flags?: string[]; exitCode: number; script: Script }[] = [
  {
    title: 'A run that answers',
    task: 'Why was ada@example.com charged $12 in December?',
    exitCode: 0,
    script: [
      { text: 'I will look up her orders.', calls: search('ada@example.com'), chunkMs: 150 },
      { text: 'The $12 on 1 December is order A-1002, an extra seat on her annual plan.', chunkMs: 150 },
    ],
  },
  {
    title: 'A run that loops, is warned and is stopped',
    task: 'Find the refund for bob@example.com.',
    exitCode: 3,
    script: [{ calls: search('bob@example.com'), delayMs: 300 }],
  },
  {
    title: 'A run that stops before it can pass its budget of $0.10',
    task: 'Check the orders of every customer.',
    flags: ['--max-usd', '0.10'],
    exitCode: 3,
    script: ({ turn }) => ({
      calls: search(`customer${turn}@example.com`),
      outputTokens: 2000,
      delayMs: 300,
    }),
  },
];

async function main() {
  console.log('loopfuse demo with a SCRIPTED model: no API key is used and nothing is spent.');
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('ANTHROPIC_'));
  for (const [at, { title, task, flags = [], exitCode, script }] of scenes.entries()) {
    console.log(`\n${at + 1}. ${title}\n   Task: ${task}\n`);
    const model = await ScriptedModel.start({ script });
    const env = {
      ...Object.fromEntries(inherited),
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_API_KEY: model.apiKey,
    };
    const args = [CLI, 'run', task, '--agent', join(__dirname, 'billing.ts'), ...flags];
    const [code] = await once(spawn(process.execPath, args, { env, stdio: 'inherit' }), 'exit');
    await model.close();
    if (code !== exitCode) process.exit(1);
    console.log(
      `The scripted model's own bill: $${model.billedUsd.toFixed(4)} for ${model.requests.length} requests.`,
    );
  }
  console.log('\nThe links work until you stop the server with: npx loopfuse server stop');
  console.log('For a real run, set ANTHROPIC_API_KEY and type: npm start -- "What does this project do?"');
  await offerConsole();
}

async function offerConsole() {
  console.log('To see these runs in the console, with their cost and why each stopped: npx loopfuse ui');
  if (!process.stdin.isTTY || !process.stdout.isTTY) return;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl-C and Ctrl-D mean no.
  const answer = await terminal.question('\nStart the console now? [Y/n] ').catch(() => 'no');
  terminal.close();
  if (!/^(y|yes|)$/i.test(answer.trim())) return;
  await once(spawn(process.execPath, [CLI, 'ui'], { stdio: 'inherit' }), 'exit');
}

void main();
