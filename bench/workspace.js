// What a workspace survives and costs, on the real server: `npm run bench:workspace [crashes|shared|speed|many]`
const { execFileSync } = require('node:child_process');
const { randomBytes } = require('node:crypto');
const {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} = require('node:fs');
const { dirname, join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const fromRoot = require('./scale/from-root');
const { median, timed, withRig } = require('./scale/rig');
const { Workspaces } = require('../dist/activities/workspace/workspaces');
const { temporalStore } = require('../dist/src/client/temporal/store');
const { readRun } = require('../dist/src/history/run/runs');
const { Client, Connection } = fromRoot('@temporalio/client');

const MB = 1024 * 1024;

/** Each run's task names its list of replies, and may have a hook that hears of each request. */
const plays = new Map();

function script({ request: { messages } }) {
  const { replies, heard } = plays.get(/play-\w+/.exec(JSON.stringify(messages[0].content))[0]);
  const turn = messages.filter(({ role }) => role === 'assistant').length;
  heard?.(turn);
  return replies[turn] ?? 'Done.';
}

function play(client, agent, id, vars, replies, heard) {
  plays.set(`play-${id}`, { replies, heard });
  return client.run(agent, `play-${id}`, { id, vars });
}

const call = (name, input) => ({ calls: [{ name, input }] });
const bash = (command) => call('bash', { command });

function check(what, holds, hasTarget = true) {
  console.log(`${!hasTarget ? '      ' : holds ? 'ok    ' : 'FAILED'} ${what}`);
  if (hasTarget && !holds) process.exitCode = 1;
}

const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env: { PATH: process.env.PATH }, stdio: 'pipe' });
const git = (cwd, ...args) =>
  run(cwd, 'git', '-c', 'user.name=a', '-c', 'user.email=a@b', '-c', 'gc.auto=0', ...args);

function areSame(one, other) {
  try {
    // This also compares the executable bits.
    return git('/', 'diff', '--no-index', '--quiet', one, other).length === 0;
  } catch {
    return false;
  }
}

/** Text that shrinks to about a third, as code does, in folders of 50 files. */
function project(home, files, bytes) {
  const root = mkdtempSync(join(home, 'project-'));
  const words = Array.from({ length: 300 }, () => randomBytes(4).toString('hex'));
  const line = () => `${Array.from({ length: 7 }, () => words[Math.floor(Math.random() * 300)]).join(' ')}\n`;
  for (let n = 0; n < files; n++) {
    const path = join(root, `src/${Math.floor(n / 50)}/${n}.txt`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.from({ length: Math.ceil(bytes / files / 63) }, line).join(''));
  }
  return root;
}

/** Of a process and the children that it has waited for. A busy machine changes this less than it does the time. */
const cpuMs = (pid) =>
  readFileSync(`/proc/${pid}/stat`, 'utf8')
    .split(' ')
    .slice(13, 17)
    .reduce((sum, ticks) => sum + ticks * 10, 0);

/** The bytes of the histories of all chunks. */
async function stored({ workflow }) {
  await sleep(2500);
  let bytes = 0;
  for await (const { workflowId } of workflow.list({ query: "WorkflowType = 'loopfuseFile'" }))
    bytes += (await workflow.getHandle(workflowId).describe()).historySize;
  return bytes;
}

async function crashes({ client, child, cli, home }) {
  const from = project(home, 100, MB);
  const replies = Array.from({ length: 10 }, (_, n) => [
    call('write', { file_path: `new/${n}.txt`, content: `draft ${n}\n` }),
    call('edit', { file_path: `new/${n}.txt`, old_string: 'draft', new_string: 'final' }),
    bash(
      `echo ${n} >> log; rm src/0/${n}.txt; gzip -n src/1/5${n}.txt; chmod +x new/${n}.txt; touch busy; sleep 0.5; rm busy`,
    ),
  ]).flat();
  let disk;
  const start = () => child('workspace', (disk = mkdtempSync(join(home, 'disk-'))));
  let worker = await start();
  await play(client, 'coder', 'calm', { from }, replies);

  let turn = 0;
  const ended = play(client, 'coder', 'rough', { from }, replies, (heard) => (turn = heard));
  const isBusy = () => run(disk, 'sh', '-c', 'ls */files/busy || true').length > 0;
  // Four in the middle of a command, after it has appended its line, and one around an edit.
  for (const at of [2, 8, 13, 20, 29]) {
    while (turn < at || (at % 3 === 2 && !isBusy())) await sleep(20);
    worker.kill();
    rmSync(disk, { recursive: true, force: true, maxRetries: 5 });
    worker = await start();
  }
  check(
    `the run that lost five workers and disks is ${(await ended).status}`,
    (await ended).status === 'answered',
  );
  await worker.stop();

  const [calm, rough, patched] = ['calm', 'rough', 'patched'].map((name) => join(home, name));
  await cli('files', 'calm', '--out', calm);
  writeFileSync(join(home, 'patch'), (await cli('files', 'rough', '--out', rough, '--diff')).stdout);
  check(
    'its files equal those of the undisturbed run',
    existsSync(join(calm, 'log')) && areSame(calm, rough),
  );
  const log = readFileSync(join(rough, 'log'), 'utf8').trim().split('\n').join();
  check(`the appended lines are ${log}`, log === '0,1,2,3,4,5,6,7,8,9');
  cpSync(from, patched, { recursive: true });
  git(patched, 'apply', join(home, 'patch'));
  check('the patch gives the same files as --out', areSame(patched, rough));
}

async function shared({ client, child, home }, temporal) {
  const from = project(home, 100, 5 * MB);
  await child('workspace', home);
  const runs = (first, count) =>
    Promise.all(
      Array.from({ length: count }, (_, n) => play(client, 'coder', `r${first + n}`, { from }, [])),
    );
  const reports = await runs(0, 10);
  const ten = await stored(temporal);
  for (let first = 10; first < 100; first += 10) reports.push(...(await runs(first, 10)));
  const all = await stored(temporal);
  check(
    `from a folder of 5 MB, 10 runs at once store ${(ten / MB).toFixed(2)} MB, and 100 store ${(all / MB).toFixed(2)} MB`,
    all < ten * 1.1 && reports.every(({ status }) => status === 'answered'),
  );
}

async function costs(files, { client, child, home }, temporal) {
  const from = project(home, files, 50 * MB);
  for (const args of ['init -q', 'add .', 'commit -qm first', 'repack -adq --window=0'])
    git(from, ...args.split(' '));
  const worker = await child('workspace', home, project(home, 100, MB));
  const beginMs = await timed(() => play(client, 'coder', 'first', { from }, []));
  const before = await stored(temporal);
  console.log(
    `${files} files of 50 MB in all: the first run takes ${beginMs} ms, and stores ${(before / MB).toFixed(1)} MB`,
  );

  const replies = Array.from({ length: 21 }, (_, n) => bash(`echo ${n} >> src/1/${50 + n}.txt`));
  const turns = {};
  for (const agent of ['coder', 'plain']) {
    const marks = [];
    await play(client, agent, agent, { from }, replies, () =>
      marks.push([performance.now(), cpuMs(worker.pid)]),
    );
    const perTurn = (kind) =>
      Math.round(median(marks.slice(1).map((mark, at) => mark[kind] - marks[at][kind])));
    turns[agent] = { ms: perTurn(0), cpu: perTurn(1) };
  }
  const [added, addedCpu] = ['ms', 'cpu'].map((kind) => turns.coder[kind] - turns.plain[kind]);
  const bytes = Math.round(((await stored(temporal)) - before) / replies.length);
  const isJudged = files === 5000;
  check(
    `a command adds ${added} ms to a turn of ${turns.plain.ms} ms, and ${addedCpu} ms of the worker's CPU`,
    added <= 150,
    isJudged,
  );
  check(`it stores ${bytes} bytes`, bytes <= 20_000, isJudged);

  const store = temporalStore(temporal);
  const workspace = { files: (await readRun(store, 'coder')).state.files, settings: {} };
  const [restores, clones] = [[], []];
  for (let n = 0; n < 3; n++) {
    const workspaces = new Workspaces();
    const host = { site: '', store, cancelled: new AbortController().signal };
    restores.push(await timed(() => workspaces.visit(host, workspace, 'never', async () => {})));
    await workspaces.close();
    clones.push(await timed(() => git(home, 'clone', '-q', from, 'clone')));
    rmSync(join(home, 'clone'), { recursive: true });
  }
  const [restore, clone] = [restores, clones].map(median);
  check(
    `a restore takes ${restore} ms, ${(restore / clone).toFixed(2)} times a local git clone`,
    restore <= 3 * clone,
    isJudged,
  );
}

const MEASURES = {
  crashes,
  shared,
  speed: (...rig) => costs(5000, ...rig),
  many: (...rig) => costs(50_000, ...rig),
};

async function main(wanted) {
  for (const [name, measure] of Object.entries(MEASURES))
    if (name === (wanted ?? name))
      await withRig(script, async (rig) => {
        const connection = await Connection.connect({ address: rig.address });
        await measure(rig, new Client({ connection })).finally(() => connection.close());
      });
}

void main(process.argv[2]);
