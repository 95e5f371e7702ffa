import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Workspaces } from '../../activities/workspace/workspaces';
import { WORKSPACE_LIMITS } from '../../src/core/workspace/snapshot';
import { releaseFiles } from '../../src/history/files/files';
import { readRun } from '../../src/history/run/runs';
import { exportFiles, turnChanges } from '../../src/history/workspace/changes';
import { testAgent } from '../../src/testing';
import { scratch, until as reallyUntil } from '../support/basics';
import { anAgent, call, resultsIn, serving } from '../support/in-process';
import { bubblewrap } from '../support/programs';
import { bash, byTurn, contentsOf, folderOf, git, textsOf, write } from '../support/workspaces';

const sandboxed = bubblewrap ? test : test.skip;

/** The folders that this file's workers hold. */
let roots = new Set<string>();
const { visit } = Workspaces.prototype;
beforeEach(() => {
  roots = new Set();
  Workspaces.prototype.visit = function (host, workspace, setsUp, work) {
    return visit.call(this, host, workspace, setsUp, (given) => (roots.add(given.folder.root), work(given)));
  };
});
const cleanDisk = () => roots.forEach((root) => rmSync(join(root, '..'), { recursive: true, force: true }));

/** `before` maps a turn's number, from 0, to what happens just before it is answered. */
const disturbed = (replies, before) => async (cue) => {
  await before[cue.request.messages.filter(({ role }) => role === 'assistant').length]?.();
  return byTurn(...replies)(cue);
};

const lastResult = (model) => resultsIn(model.requests.at(-1))[0];
const storedBytes = ({ chunks }) => [...chunks.values()].reduce((sum, { data }) => sum + data.length, 0);
const noise = (bytes) => Buffer.from(crypto.getRandomValues(new Uint8Array(bytes)));

async function outOf({ store }, id, turn?) {
  const out = scratch();
  await exportFiles(store, id, out, turn);
  return contentsOf(out);
}

sandboxed('a command that loses its worker leaves nothing, and runs again on another', () => {
  const slow = bash('echo two >> log; touch begun; until [ -e go ]; do sleep 0.02; done; rm begun go');
  return serving(
    { workspace: true, script: byTurn(write('log', 'one\n'), slow, bash('cat log')) },
    async ({ client, agent, worker, addWorker, model }) => {
      const id = await client.submit(agent, 'Go.');
      const waiting = (other?) =>
        reallyUntil(() => [...roots].find((root) => root !== other && existsSync(join(root, 'begun'))));
      const ended = client.wait(id);
      const first = await waiting();
      worker.crash();
      addWorker();
      cpSync(__filename, join(await waiting(first), 'go'));

      expect(await ended).toMatchObject({ status: 'answered' });
      expect(lastResult(model)).toBe('ok\none\ntwo');
      expect(textsOf(await client.files(id))).toEqual({ log: 'one\ntwo\n' });
    },
  );
});

sandboxed('one with a network is not run again, and the model is told that its files were dropped', () =>
  serving(
    { workspace: { network: ['example.test'] }, script: byTurn(bash('touch begun; sleep 60')) },
    async ({ client, agent, worker, addWorker, model }) => {
      const ended = client.run(agent, 'Go.', { id: 'a' });
      await reallyUntil(() => [...roots].some((root) => existsSync(join(root, 'begun'))));
      worker.crash();
      addWorker();

      expect(await ended).toMatchObject({ status: 'answered' });
      expect(lastResult(model)).toMatch(/may have.*files are as they were before this call/s);
      expect(await client.files('a')).toEqual([]);
    },
  ),
);

sandboxed('every kind of file is restored byte for byte, and the patch gives the same files', () => {
  const from = folderOf({
    '.gitattributes': '* text eol=lf ident filter=x\n*.u16 working-tree-encoding=UTF-16\n',
    'dos.txt': 'a\r\n$Id: kept $\r\n',
    'gone/only': 'x',
    'becomes-folder': 'x',
    'becomes-link/file': 'x',
    'becomes-link-too': 'x',
    'run.sh': 'true\n',
  });
  mkdirSync(join(from, 'was/empty'), { recursive: true });
  symlinkSync('/etc', join(from, 'outside'));
  const changes = String.raw`set -e
    printf 'b\r\n' >> dos.txt; printf '\0\1\377' > binary; printf 'caf\351\n' > latin.u16; chmod +x run.sh; : > blank
    rm gone/only becomes-folder; mkdir becomes-folder; echo in > becomes-folder/file
    mv becomes-link moved; ln -s moved becomes-link; ln -sf run.sh becomes-link-too
    mkdir -p new/empty odd; cd odd; touch -- $'new\nline' $'\377' ':(top)x' '-rf' 'a b"c' '*' 'git~1'
    mkdir -p nested/.git; echo deep > nested/file; git init -q real; echo inner > real/file`;
  const look = bash(
    `find . -name .git -prune -o -printf '%p %y %l\n' | LC_ALL=C sort | cat -v; ./run.sh; cat -v dos.txt`,
  );
  const script = disturbed([bash(changes), look, look], { 2: cleanDisk });
  return serving({ workspace: { from }, script }, async ({ client, agent, world, model }) => {
    const original = contentsOf(from);
    const { id } = await client.run(agent, 'Go.');
    const [made, before, after] = model.requests.slice(1).map((request) => resultsIn(request)[0]);
    expect(made).not.toMatch(/error|Exit/);
    expect(before).toMatch(/gone d.*new\/empty d.*real\/file f.*was\/empty d.*a\^M\n\$Id: kept \$\^M\nb\^M/s);
    expect(after.slice(0, before.length)).toBe(before);
    expect(after.slice(before.length)).toMatch(/restored.*\.git folders/);
    expect(contentsOf(from)).toEqual(original);

    const files = await client.files(id);
    expect(Object.fromEntries(files.map((file) => [file.path, file]))).toMatchObject({
      binary: { status: 'added', binary: true, content: Buffer.from([0, 1, 255]) },
      'run.sh': { status: 'changed', executable: true, binary: false },
      'gone/only': { status: 'deleted' },
      'becomes-link-too': { status: 'changed', link: true },
    });
    const out = await outOf(world, id);
    expect(out['odd/\xff']).toBe('');
    // As in a repository whose attributes leave bytes alone, and that allows a name which Windows does not.
    git(from, 'init -q');
    cpSync(
      join(folderOf({ a: '* -text -eol -ident -filter !working-tree-encoding' }), 'a'),
      join(from, '.git/info/attributes'),
    );
    git(from, '-c core.protectNTFS=false apply', Buffer.concat(files.map(({ patch }) => patch)));
    rmSync(join(from, '.git'), { recursive: true });
    expect(contentsOf(from)).toEqual(out);
  });
});

sandboxed('setup runs again after a restore, and files that a cleaner took are not taken for deleted', () => {
  const from = folderOf({ '.gitignore': 'deps/\n*.log\n', kept: 'kept\n', lock: '' });
  const setup = 'mkdir -p deps; echo made > deps/lib; echo once >> lock';
  const replies = [write('notes.log', 'mine\n'), bash('cat deps/lib kept lock notes.log')];
  const script = disturbed(replies, { 1: () => roots.forEach((root) => rmSync(join(root, 'kept'))) });
  return serving({ workspace: { from, setup }, script }, async ({ client, agent, model }) => {
    const { id } = await client.run(agent, 'Go.');
    expect(roots.size).toBe(2);
    expect(lastResult(model)).toBe('ok\nmade\nkept\nonce\nmine');
    expect(textsOf(await client.files(id))).toEqual({ lock: 'once\n', 'notes.log': 'mine\n' });
  });
});

sandboxed(
  'from leaves out what is ignored and credentials that are not tracked, and may be a git URL',
  async () => {
    const from = folderOf({
      '.gitignore': '*.log',
      'a.log': '',
      'tracked.log': '',
      '.env.example': '',
      v: '1',
    });
    git(from, 'init -q');
    git(from, 'add -f .gitignore tracked.log v');
    git(from, 'commit -qm one');
    git(from, 'tag first');
    cpSync(
      folderOf({ '.env': 'API_KEY=abc123def456', mine: '', '.git/info/exclude': 'mine', v: '2' }),
      from,
      {
        recursive: true,
      },
    );
    const forRun = ({ vars }) => ({ workspace: vars });
    await serving({ forRun, script: ['Done.'] }, async ({ client, agent, world, stepsOf }) => {
      await client.run(agent, 'Go.', { id: 'folder', vars: { from } });
      expect(await outOf(world, 'folder')).toEqual({
        '.gitignore': '*.log',
        '.env.example': '',
        'tracked.log': '',
        v: '2',
      });
      expect((await stepsOf('folder'))[0].message).toMatch(/leaves out .*: \.env/);
      await client.run(agent, 'Go.', { id: 'url', vars: { from: `file://${from}#first` } });
      expect(await outOf(world, 'url')).toEqual({ '.gitignore': '*.log', 'tracked.log': '', v: '1' });

      const huge = folderOf({ huge: '' });
      truncateSync(join(huge, 'huge'), WORKSPACE_LIMITS.fromBytes + 1);
      for (const [vars, why] of [
        [{ from: `${from}/typo` }, /there is no folder/],
        [{ from: `file://${from}#typo` }, /couldn't find remote ref typo/],
        [{ from: huge }, /at most 1024 MB/],
        [{ setup: 'echo no such package; exit 1' }, /setup .* failed.*no such package/s],
        [{ network: 'all' }, /must be a list of hosts/],
        [{ form: '.' }, /did you mean "from"/],
      ])
        expect(await client.run(agent, 'Go.', { vars })).toMatchObject({
          status: 'failed',
          turns: 0,
          message: expect.stringMatching(why),
        });
    });
  },
);

sandboxed('a secret of env reaches no result and no stored file, and a call past a limit is undone', () => {
  const TOKEN = 'planted-4f9a8b7c6d';
  const script = byTurn(
    bash('echo $TOKEN'),
    bash('echo $TOKEN > saved'),
    bash('truncate -s 300M big'),
    bash('ls'),
  );
  return serving({ workspace: { env: { TOKEN } }, script }, async ({ client, agent, model, world }) => {
    await client.run(agent, 'Go.');
    expect(model.requests.slice(1).flatMap(resultsIn)).toEqual([
      'ok\n[redacted]',
      expect.stringMatching(/undone: saved holds the value of a secret/),
      expect.stringMatching(/undone: .* at most 256 MB/),
      expect.not.stringMatching(/saved|big/),
    ]);
    expect(world.chunks.size).toBe(0);
  });
});

sandboxed(
  'runs share a base until the last is deleted or retained no more, and store each content once',
  () => {
    const from = folderOf({ big: noise(60_000) });
    const script = byTurn(
      bash('echo more >> big; cp big copy'),
      bash('mv copy moved'),
      bash('rm moved'),
      bash('cp big copy'),
    );
    return serving({ workspace: { from }, script }, async ({ client, agent, world, sleep }) => {
      for (const id of ['a', 'b']) await client.run(agent, 'Go.', { id });
      expect(storedBytes(world)).toBeLessThan(66_000);
      await client.delete('a');
      await sleep(40 * 86_400_000);
      await releaseFiles(world.store);
      expect(Object.keys(await outOf(world, 'b'))).toEqual(['big', 'copy']);
      await client.delete('b');
      expect(world.chunks.size).toBe(0);

      await client.run(agent, 'Go.', { id: 'c' });
      await world.store.erase((await world.store.describe('c'))!);
      await sleep(40 * 86_400_000);
      await releaseFiles(world.store);
      expect(world.chunks.size).toBe(0);
    });
  },
);

sandboxed('a fork has the files of its turn, runs commands unasked, and outlasts its source', () => {
  const script = byTurn(bash('echo 1 >> log'), bash('echo 2 >> log'), bash('echo 3 >> log'));
  return serving(
    { workspace: { from: folderOf({ log: '0\n' }) }, script },
    async ({ client, agent, world }) => {
      await client.run(agent, 'Go.', { id: 'source' });
      expect(textsOf(await client.files('source', { turn: 2 }))).toEqual({ log: '0\n1\n2\n' });
      expect(await client.files('source', { turn: 0 })).toEqual([]);
      await expect(client.files('source', { turn: 9 })).rejects.toThrow(/has taken 4 turns/);
      expect([...(await turnChanges(world.store, 'source')).keys()]).toEqual([1, 2, 3]);
      expect((await turnChanges(world.store, 'source', 2)).get(2)![0]!.patch.toString()).toMatch(
        /\n 1\n\+2\n$/,
      );

      const fork = await client.wait(await client.fork('source', { turn: 3 }));
      await client.delete('source');
      expect(fork).toMatchObject({ status: 'answered', toolCalls: 1 });
      expect(await outOf(world, fork.id)).toEqual({ log: '0\n1\n2\n3\n' });
    },
  );
});

sandboxed("a fork's command waits for approval if it has a network", () =>
  serving(
    { workspace: { network: ['example.test'] }, script: byTurn(write('a', ''), bash('true')) },
    async (rig) => {
      await rig.client.run(rig.agent, 'Go.', { id: 'source' });
      const fork = await rig.client.fork('source', { turn: 1 });
      const asked = await rig.until(async () => (await rig.client.show(fork)).pendingApprovals);
      expect(asked).toMatchObject([{ tool: 'bash' }]);
    },
  ),
);

sandboxed('subagents take turns on the files of their parent, unless they have their own', () => {
  const subagents = [anAgent({ name: 'helper' }), anAgent({ name: 'loner', workspace: true })];
  const delegate = (name, task) => ({ name, input: { task } });
  const tasks = { calls: [delegate('helper', 'b'), delegate('helper', 'c'), delegate('loner', 'x')] };
  const script = (cue) => {
    const task = JSON.stringify(cue.request.messages[0].content).match(/"(\w|Go\.)"(?!:)/)![1];
    return (task === 'Go.' ? byTurn(write('log', 'a\n'), tasks) : byTurn(bash(`echo ${task}$MARK >> log`)))(
      cue,
    );
  };
  const forRun = ({ vars }) => ({ workspace: { env: { MARK: vars.mark } } });
  return serving({ forRun, subagents, script }, async ({ client, agent }) => {
    await client.run(agent, 'Go.', { id: 'top', vars: { mark: '!' } });
    expect(textsOf(await client.files('top'))).toEqual({ log: 'a\nb!\nc!\n' });
    expect(textsOf(await client.files('top/loner-2.3'))).toEqual({ log: 'x\n' });
  });
});

sandboxed('a conversation keeps its files over rollovers, and a deploy can give it its first', () => {
  let count = 0;
  const script = ({ request }) =>
    request.tools && count++ % 2 === 0 ? write(`file-${count}`, 'x') : 'Done.';
  return serving({ script, context: { rolloverEvents: 20 } }, async (rig) => {
    const { client, agent, world } = rig;
    await client.send(agent, 'chat', 'Hello.');
    rig.worker.crash();
    rig.addWorker({ ...agent, workspace: { from: folderOf({ first: '' }) } });
    for (let sent = 0; sent < 8; sent++) await client.send(agent, 'chat', 'Another.');
    cleanDisk();
    await client.send(agent, 'chat', 'Another.');
    expect(world.executions.length).toBeGreaterThan(1);
    expect(Object.keys(await outOf(world, 'chat'))).toHaveLength(10);
    expect(Object.keys(await outOf(world, 'chat', 2))).toEqual(['file-1', 'first']);
  });
});

sandboxed('each item of a job has files of its own, which leave the worker when it ends', () =>
  serving({ workspace: true, script: byTurn(bash('echo x >> log')) }, async ({ client, agent }) => {
    const items = ['a', 'b'].map((id) => ({ id, task: 'Go.' }));
    await client.map(agent, items, { id: 'job', limits: { usd: 5 } });
    for (const { id } of items) expect(textsOf(await client.files(`job/${id}`))).toEqual({ log: 'x\n' });
    expect(roots.size).toBe(2);
    await reallyUntil(() => ![...roots].some(existsSync));
  }),
);

sandboxed.each([
  ['changes the files each time goes on', Array(5).fill(bash('echo x >> log')), undefined],
  ['changes nothing is a loop', Array(5).fill(bash('echo x > log')), 'loop'],
  [
    'fails alike each time is a loop, whatever it writes',
    Array(5).fill(bash('echo x >> log; false')),
    'loop',
  ],
])('with testAgent, a command that %s', async (_, replies, reason) => {
  const { report } = await testAgent(anAgent({ workspace: true }), {
    task: 'Go.',
    script: byTurn(...replies),
  });
  expect([report.status, report.reason]).toEqual([reason ? 'stopped' : 'answered', reason]);
});

sandboxed('a case runs its commands with no network, so they change only its own files', async () => {
  const script = byTurn(bash('echo live$HTTPS_PROXY > a'), call('read', { file_path: 'a' }));
  const played = { task: 'Go.', calls: [], expect: { status: 'answered' } };
  const { calls } = await testAgent(anAgent({ workspace: { network: ['example.test'] } }), {
    case: played,
    script,
  });
  expect(calls[1]!.result).toMatch(/live$/);
});

sandboxed('a command can be tried on the files, and its changes dropped', () =>
  serving({ workspace: true, script: byTurn(write('a', 'kept')) }, async ({ client, agent, world }) => {
    const { id } = await client.run(agent, 'Go.');
    const { files } = (await readRun(world.store, id)).state!;
    const workspaces = new Workspaces();
    const host = { site: '', store: world.store, cancelled: new AbortController().signal };
    const workspace = { files, settings: { network: [], env: {}, sandbox: true } };
    const tried = await workspaces.tryCommand(
      host,
      workspace,
      'cat a; echo no > a; mkdir -p b/c d; touch d/e; exit 3',
    );
    expect(tried).toMatchObject({ output: 'kept', exitCode: 3 });
    const root = [...roots].at(-1)!;
    expect([readdirSync(root), contentsOf(root)]).toEqual([['a'], { a: 'kept' }]);
    await workspaces.close();
  }),
);

sandboxed('a worker catches up with what another did, and a result that it lost leaves nothing on it', () => {
  const step = (n) => bash(`rm -rf d; mkdir -p d/${n}; echo ${n} >> log; echo ${n} >> deps/seen`);
  const script = byTurn(step(1), step(2), step(3), step(4), bash('cat log deps/seen; ls d'));
  const workspace = { from: folderOf({ '.gitignore': 'deps' }), setup: 'mkdir -p deps; : > deps/seen' };
  return serving({ workspace, script }, async ({ client, agent, worker, addWorker, model }) => {
    const both = [worker, addWorker()].map(({ activities }) => activities.implementations);
    const [one, other] = both.map(({ runTool }) => runTool);
    const losing = (input, host) => one(input, host).then(() => Promise.reject(new Error('Lost.')));
    const order = [one, other, one, losing, one, one];
    for (const activities of both) {
      activities.runTool = (input, host) => order.shift()(input, { ...host, site: 'one' });
      activities.recallAttempt = async () => null;
    }
    await client.run(agent, 'Go.');
    expect(resultsIn(model.requests[3])[0]).toMatch(/restored.*has run again: mkdir/s);
    expect(lastResult(model)).toBe('ok\n1\n2\n3\n4\n4\n4');
  });
});

sandboxed('a stop ends a command at once, and a terminated run goes on with what its last call left', () => {
  const script = byTurn(bash('touch begun; sleep 60'), write('log', 'one\n'), bash('echo two >> log'));
  return serving({ workspace: true, script }, async ({ client, agent, worker, world }) => {
    const stopped = client.send(agent, 'chat', 'Go.');
    await reallyUntil(() => [...roots].some((root) => existsSync(join(root, 'begun'))));
    await client.stop('chat');
    expect(await stopped).toMatchObject({ reason: 'interrupted' });

    const { implementations } = worker.activities;
    const { callModel } = implementations;
    implementations.callModel = async (input, host) => {
      if (input.checkpoint.turns < 2) return callModel(input, host);
      implementations.callModel = callModel;
      await world.store.terminate('chat');
      throw new Error('Terminated.');
    };
    expect(await client.send(agent, 'chat', 'Again.')).toMatchObject({ reason: 'terminated' });
    await client.send(agent, 'chat', 'Go on.');
    expect(textsOf(await client.files('chat'))).toEqual({ log: 'one\ntwo\n' });
  });
});
