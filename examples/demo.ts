// Three short runs of billing.ts, and one of coder.ts. The workflow, the server and the tools are real; the model is scripted.
import { execFileSync, spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { ScriptedModel, type Script } from 'loopfuse/testing';
import { sandboxProblem } from '../dist/activities/workspace/sandbox';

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

/** Starts the CLI with the scripted model in place of any real one. */
function loopfuse(model: ScriptedModel, args: string[], { cwd = '.', env = {} } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('ANTHROPIC_'));
  const scripted = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: model.apiKey };
  return spawn(process.execPath, [CLI, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...scripted, ...env },
    stdio: 'inherit',
  });
}

async function expectExit(child: ChildProcess, expected: number | null) {
  const [code] = await once(child, 'exit');
  if (code !== expected) process.exit(1);
}

const TEST = { name: 'bash', input: { command: 'node check.js' } };
const EDIT = {
  name: 'edit',
  input: { file_path: 'total.js', old_string: 'price + ', new_string: 'price * ' },
};
const MENDING = [
  { text: 'I will run the test.', calls: [TEST] },
  { calls: [{ name: 'read', input: { file_path: 'total.js' } }] },
  { text: 'It adds where it should multiply.', calls: [EDIT] },
  { calls: [TEST] },
  { text: 'total() added the quantity to the price. It now multiplies them, and the test passes.' },
];

/** The first worker is killed right after the edit, and its disk is deleted. */
async function mendAndCrash() {
  const task = 'Make the test pass.';
  console.log(
    `\n${scenes.length + 1}. A run that mends a test, loses its worker, and finishes\n   Task: ${task}\n`,
  );
  const problem = spawnSync('git', ['--version']).error ? 'A workspace needs git.' : await sandboxProblem();
  if (problem) return console.log(`Skipped, since this machine cannot give it a workspace. ${problem}`);

  const id = `coder-${randomUUID().slice(0, 8)}`;
  const model = await ScriptedModel.start({
    script({ turn }) {
      if (turn === 4) first.kill('SIGKILL');
      return MENDING[turn - 1]!;
    },
  });
  const args = ['run', task, '--agent', join(__dirname, 'coder.ts'), '--id', id];
  const cwd = join(__dirname, 'broken-shop');
  const disk = mkdtempSync(join(tmpdir(), 'loopfuse-demo-'));
  const first = loopfuse(model, args, { cwd, env: { TMPDIR: disk } });
  await expectExit(first, null);
  rmSync(disk, { recursive: true, force: true });
  console.log('\nThe demo has killed that worker and deleted its files. Another takes over:\n');
  await expectExit(loopfuse(model, args, { cwd }), 0);
  await model.close();
  console.log(`\nYour folder is unchanged. The work is a patch: npx loopfuse files ${id} --diff\n`);
  console.log(execFileSync(process.execPath, [CLI, 'files', id, '--diff']).toString().trimEnd());
}

async function main() {
  console.log('loopfuse demo with a SCRIPTED model: no API key is used and nothing is spent.');
  for (const [at, { title, task, flags = [], exitCode, script }] of scenes.entries()) {
    console.log(`\n${at + 1}. ${title}\n   Task: ${task}\n`);
    const model = await ScriptedModel.start({ script });
    await expectExit(
      loopfuse(model, ['run', task, '--agent', join(__dirname, 'billing.ts'), ...flags]),
      exitCode,
    );
    await model.close();
    console.log(
      `The scripted model's own bill: $${model.billedUsd.toFixed(4)} for ${model.requests.length} requests.`,
    );
  }
  await mendAndCrash();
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
