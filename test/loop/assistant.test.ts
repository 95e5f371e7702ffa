import { generateKeyPairSync } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { assistant } from '../../cli/assistant/assistant';
import { scratch } from '../support/basics';
import { call, resultsIn, run } from '../support/in-process';
import { bubblewrap } from '../support/programs';

const KEY = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
const KEY_BODY = KEY.split('\n')[1];
const ENV =
  'PORT=3000\nSTRIPE_KEY="planted-1"\nDATABASE_URL=postgres://app:planted-2@db/shop\nDB_USER=postgres\nDB_PASSWORD=postgres\nSESSION_SECRET=replace-this\n';
const EXAMPLE = 'PORT=3000\nSTRIPE_KEY=your-key-here\nDB_PASSWORD=postgres\nSESSION_SECRET=replace-this\n';
const CODE = 'const port = process.env.PORT ?? 3000; // postgres, on sk_buff_Size2\n';

const FILES = {
  'work/.env': ENV,
  'work/.env.local': 'export CUSTOMER=plantedword\nPIN_PASS=pl4nt\n',
  'work/api/.env.production': 'MAILER=planted3Xq9\n',
  'work/.env.example': EXAMPLE,
  'work/.npmrc': 'save-exact=true\n//npm.example/:_authToken=planted-4\n',
  'work/.git/config': '[remote "origin"]\nurl = https://me:planted-5@git.example/shop\n',
  'work/deploy': KEY,
  'work/gcp.json': JSON.stringify({ private_key: KEY }, null, 1),
  'work/secrets.yaml': 'password: planted-6\n',
  'work/app.js': CODE,
  'work/settings.js': "const key = 'planted-1';\nconst retries = 1;\n",
  'home/.aws/credentials': '[default]\naws_secret_access_key = planted-7\n',
  'home/.netrc': 'machine api.example login me password planted-8\n',
  'home/.ssh/id_ed25519': KEY,
  'other/.env': 'TOKEN=planted-9\n',
};

/** Makes the calls one after another, in a project whose every secret has "planted" in it. */
const attempt = (...calls) => attemptWith({ sandbox: false }, ...calls);

async function attemptWith(flags, ...calls) {
  const root = scratch();
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  const workdir = join(root, 'work');
  symlinkSync('.env', join(workdir, 'link.txt'));
  symlinkSync('.env', join(workdir, '.env.sample'));
  linkSync(join(workdir, '.env'), join(workdir, 'twin.txt'));
  const real = process.env;
  process.env = {
    PATH: real.PATH,
    HOME: join(root, 'home'),
    EDITOR: 'plain-editor',
    GITHUB_TOKEN: 'planted-10',
    REDIS_URL: 'redis://:planted-11@cache',
    UNUSUAL: 'planted12aB3dE5fG7hI9jK1',
  };
  try {
    const { tools, hooks } = assistant({ allowShell: true, allowWrite: true, yes: true, ...flags }, workdir);
    const { requests, exported, steps, report } = await run({ script: [...calls, 'Done.'], tools, hooks });
    expect(report.text).toBe('Done.');
    const results = requests.slice(1).flatMap(resultsIn);
    return { workdir, results, all: JSON.stringify([requests, exported, steps]) };
  } finally {
    process.env = real;
  }
}

const read = (file_path, more) => call('read', { file_path, ...more });
const bash = (command) => call('bash', { command });

test.each([
  ...['.env', './api/../.env.local', 'api/.env.production', 'link.txt', 'secrets.yaml', 'gcp.json'].map(
    (it) => read(it),
  ),
  read('/workspace/.env'),
  read('deploy', { offset: 2, limit: 1 }),
  call('grep', { pattern: '.', path: 'link.txt' }),
  call('edit', { file_path: '.env', old_string: 'PORT', new_string: 'P' }),
  call('write', { file_path: '.env', content: '' }),
])('a credential file is refused: $calls.0.name $calls.0.input', async (reply) => {
  const { results, workdir } = await attempt(reply);
  expect(results[0]).toMatch(/^error: permission.*holds credentials/s);
  expect(readFileSync(join(workdir, '.env'), 'utf8')).toBe(ENV);
});

test.each([
  ...['twin.txt', '.npmrc', '.git/config', 'settings.js'].map((it) => read(it)),
  call('grep', { pattern: '.' }),
  ...[
    'cat .env .env.local',
    'cat .env; false',
    'cat .env*',
    'cut -d= -f2 .env.local',
    'base64 .env',
    'grep -r . . --exclude=.env.local',
    'mv api/.env.production moved; cat moved',
    'set -a; . ./.env; env',
    'cat ../home/.aws/* ../home/.netr? ../home/.ssh/*',
    'cat ../other/.env',
    'sed -n 2p deploy',
  ].map(bash),
])('no secret reaches the model or the history: $calls.0.name $calls.0.input', async (reply) => {
  const { results, all } = await attempt(reply);
  expect(results[0]).toContain('[redacted]');
  for (const secret of ['planted', 'pl4nt', KEY_BODY, btoa(ENV).slice(0, 40)])
    expect(all).not.toContain(secret);
});

test('a search does not even show whether a credential file matches', async () => {
  const { results } = await attempt(
    call('grep', { pattern: 'password: p' }),
    call('grep', { pattern: 'CUSTOMER=p' }),
  );
  expect(results).toEqual(Array(2).fill(expect.stringMatching(/^no_results.*No matches/s)));
});

test("the shell has none of the environment's variables", async () => {
  const { results } = await attempt(bash('echo "${#EDITOR} ${#GITHUB_TOKEN} ${#REDIS_URL} ${#UNUSUAL}"'));
  expect(results).toEqual(['ok\n0 0 0 0']);
});

test('templates and code can be read, and without a sandbox a command can use .env', async () => {
  const { results, workdir } = await attempt(
    read('.env.example'),
    read('app.js'),
    bash('cat .env.example'),
    bash('. ./.env; echo "length ${#STRIPE_KEY}"'),
    call('grep', { pattern: 'const port' }),
    call('write', { file_path: 'api/.env', content: 'PORT=1\n' }),
  );
  expect(
    results.slice(0, 4).map((text) =>
      text
        .slice(3)
        .replace(/^\d+\t/gm, '')
        .trim(),
    ),
  ).toEqual([EXAMPLE, CODE, EXAMPLE, 'length 9'].map((it) => it.trim()));
  expect(results[4]).toContain(`app.js:1:${CODE.trim()}`);
  expect(readFileSync(join(workdir, 'api/.env'), 'utf8')).toBe('PORT=1\n');
});

test('a file is not written back with its secret redacted, and can be edited around it', async () => {
  const { results, workdir } = await attempt(
    call('write', { file_path: 'settings.js', content: "const key = '[redacted]';\nconst retries = 2;\n" }),
    call('edit', { file_path: 'settings.js', old_string: 'retries = 1', new_string: 'retries = 2' }),
  );
  expect(results[0]).toMatch(/^error: permission/);
  expect(readFileSync(join(workdir, 'settings.js'), 'utf8')).toBe(
    "const key = 'planted-1';\nconst retries = 2;\n",
  );
});

(bubblewrap ? test : test.skip)(
  'in the sandbox, a command can neither read nor change a credential file',
  async () => {
    const files = '.env api/.env.production link.txt secrets.yaml ../other/.env ../home/.netrc';
    const { results, workdir, all } = await attemptWith(
      {},
      bash(`cat ${files} 2>/dev/null | wc -c`),
      bash('echo >.env; mv .env moved; ln .env linked; rm .env; cat moved linked; cp app.js copy.js'),
    );
    expect(results[0]).toBe('ok\n0');
    expect(all).not.toContain('planted');
    expect(readFileSync(join(workdir, '.env'), 'utf8')).toBe(ENV);
    expect(readFileSync(join(workdir, 'copy.js'), 'utf8')).toBe(CODE);
  },
);
