// A rolling deploy and a rollback, with a real worker of the last release beside today's.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ScriptedModel } from '../../src/testing';
import { call, ROOT, scratch, sleep } from '../support/basics';
import { withServer } from '../support/releases';

const LAST_RELEASE = '59a0d8c';
const LIMIT_USD = 0.2;

function built(commit) {
  const folder = join(tmpdir(), `loopfuse-${commit}`);
  if (existsSync(join(folder, 'dist/workflow-bundle.js'))) return folder;
  mkdirSync(folder, { recursive: true });
  execFileSync('tar', ['-x', '-C', folder], {
    input: execFileSync('git', ['archive', commit], { maxBuffer: 2 ** 28 }),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  execFileSync(process.execPath, ['scripts/build.js'], { cwd: folder, stdio: 'inherit' });
  return folder;
}

const wordsOf = ({ content }) => (typeof content === 'string' ? content : (content[0].text ?? ''));

/** A task is "KIND ID". */
function script({ request: { messages }, turn }) {
  const [kind, id] = wordsOf(messages[0]).split(' ');
  if (kind === 'spend') return call('work', { n: turn }, { outputTokens: 1100 });
  if (kind === 'delegate') return turn === 1 ? call('helper', { task: `work ${id}` }) : 'Done.';
  if (kind === 'work') return turn < 5 ? call('work', { n: turn }) : 'Done.';
  const said = messages.map(wordsOf).findLast((words) => words.startsWith('chat'));
  return wordsOf(messages.at(-1)) === said ? call('work', { n: turn }) : `About ${said}`;
}

async function trial({ address, client, temporal }, model, workers) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|TEMPORAL)_/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    TEMPORAL_ADDRESS: address,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: model.apiKey,
  };
  function start(root) {
    const args = [join(root, 'dist/cli/main.js'), 'worker', '--agent', join(__dirname, 'agent.js')];
    const worker = spawn(process.execPath, args, { env, stdio: 'ignore' });
    workers.push(worker);
    return worker;
  }
  const billOf = (id) =>
    model.requests
      .filter(({ body }) => wordsOf(body.messages[0]).split(' ')[1] === id)
      .reduce((sum, { usd }) => sum + usd, 0);
  const limits = { usd: LIMIT_USD };

  async function run(kind, id) {
    const report = await client.run('mixed', `${kind} ${id}`, { id, limits });
    assert.equal(report.reason ?? report.status, kind === 'spend' ? 'budget' : 'answered', report.message);
    assert.ok(
      billOf(id) <= LIMIT_USD && billOf(id) <= report.spend.usd + 1e-9,
      `${id} was billed ${billOf(id)}`,
    );
  }
  async function talk(id, numbers) {
    for (const text of numbers.map((n) => `chat ${id} ${n}`))
      assert.equal((await client.send('mixed', id, text, { limits })).text, `About ${text}`);
    assert.ok(billOf(id) <= LIMIT_USD);
  }
  const chats = ['a', 'b', 'c', 'd', 'e'];

  const old = built(LAST_RELEASE);
  const last = start(old);
  await talk('a', [0]);
  const current = start(ROOT);
  await sleep(8000);
  const runs = Array.from({ length: 20 }, (_, n) => [['spend', 'work', 'delegate'][n % 3], `run-${n}`]);
  await Promise.all([...runs.map((each) => run(...each)), ...chats.map((id) => talk(id, [1, 2, 3, 4]))]);
  await client.resume('run-0', { limits: { usd: 2 * LIMIT_USD } });
  assert.equal((await client.wait('run-0')).reason, 'budget');
  assert.ok(billOf('run-0') <= 2 * LIMIT_USD);

  const identities = new Set();
  for (const [, id] of runs)
    for (const event of (await temporal.workflow.getHandle(id).fetchHistory()).events)
      identities.add(event.workflowTaskStartedEventAttributes?.identity ?? []);
  assert.equal([...identities].flat().length, 2);
  console.log(
    'Side by side: 20 runs, a resume and 5 conversations kept their limits, and each message got its answer.',
  );

  current.kill();
  await once(current, 'exit');
  const asked = model.requests.length;
  const fork = await client.fork('run-1', { turn: 2, limits });
  await client.resume('run-3', { limits: { usd: 2 * LIMIT_USD } });
  const talks = Promise.all(chats.map((id) => talk(id, [5])));
  await sleep(20_000);
  const early = model.requests.slice(asked).map(({ body }) => wordsOf(body.messages[0]));
  console.log(
    `After a rollback, the last release went on with: ${[...new Set(early)].join(', ') || 'nothing'}.`,
  );
  assert.ok(!early.some((task) => task === 'work run-1'));
  start(ROOT);
  last.kill();
  await talks;
  assert.deepEqual(
    [(await client.wait(fork)).status, (await client.wait('run-3')).reason],
    ['answered', 'budget'],
  );
  console.log('A new worker then finished what it had left alone.');
}

async function main() {
  const model = await ScriptedModel.start({ script, prices: { input: 3, output: 15 } });
  const workers = [];
  await withServer(scratch(), (server) =>
    trial(server, model, workers).finally(() => workers.forEach((worker) => worker.kill('SIGKILL'))),
  ).finally(() => model.close());
}

main().then(
  () => process.exit(),
  (error) => (console.error(error), process.exit(1)),
);
