import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { contentOf } from '../../activities/mcp/content';
import { readMcpConfig } from '../../cli/assistant/mcp-config';
import { compileServer } from '../../src/agent/compile-mcp-server';

const compile = (settings) => compileServer('s', { command: 'x', ...settings }, 'Cannot run');

describe('redaction', () => {
  test.each([
    [{ env: { DB_URL: 'postgres://app:PASSWORD@db.invalid/x' } }, 'PASSWORD'],
    [{ env: { DB: 'mongodb://app:p%40ss%2Fword@a.invalid:1,b.invalid:2/x' } }, 'p@ss/word'],
    [{ env: { CACHE: 'redis://:hunter2@cache.invalid' } }, 'hunter2'],
    [{ env: { DB: 'mysql://root:abc@db.invalid' } }, 'mysql://root:abc@'],
    [{ env: { DSN: 'app:swordfish@tcp(db.invalid)/x' } }, 'swordfish'],
    [{ env: { DATABASE: 'Server=db;User Id=sa;Password=swordfish;' } }, 'swordfish'],
    [{ env: { HEADERS: '{"Authorization": "Bearer swordfish"}' } }, 'swordfish'],
    [{ env: { ALERTS: 'https://hooks.invalid/services/T0/aB3dE5fG7hI9' } }, 'aB3dE5fG7hI9'],
    [{ env: { PASSWORD_DB: 'swordfish' } }, 'swordfish'],
    [{ env: { UNUSUAL: 'Xy7-unknown-kind' } }, 'Xy7-unknown-kind'],
    [{ args: ['--api-key=swordfish'] }, 'swordfish'],
    [{ args: ['--password', 'sword fish'] }, 'sword fish'],
    [{ args: ['--header', 'Authorization: Bearer swordfish'] }, 'swordfish'],
    [{ args: ['run', '-e', 'API_TOKEN=swordfish', 'image'] }, 'swordfish'],
    [{ args: ['-c', 'server --token swordfish --port 1'] }, 'swordfish'],
    [{ args: ['postgresql://app:swordfish@db.invalid/x'] }, 'swordfish'],
    [{ args: ['https://mcp.invalid/sse?a=1&apiKey=swordfish'] }, 'swordfish'],
    [{ args: ['sk-live-Abc123def'] }, 'sk-live-Abc123def'],
    [{ headers: { authorization: `Basic ${btoa('app:swordfish')}` } }, 'swordfish'],
  ])('finds the secret in %j', (settings, secret) => {
    expect(compile(settings).redact(`<${secret}>`)).toBe('<[redacted]>');
  });

  test('leaves plain settings readable', () => {
    const env = {
      AWS_REGION: 'us-east-1',
      WHERE: 'europe-west4',
      LANG: 'en_US.UTF-8',
      TZ: 'America/New_York',
      PGHOST: 'db.example.com',
      GCP_PROJECT_ID: 'shop-prod-42',
      API: 'https://api.example.com/v1',
      AUTH_MODE: 'service-account',
      GIT_AUTHOR_NAME: 'Ada Lovelace',
    };
    const args = ['-y', '@scope/server-name@1.2.3', '--token-file', '/run/token', '--no-auth', 'my-folder'];
    const text = `${[...Object.values(env), ...args].join(' ')} postgres db.invalid`;
    const DB_URL = 'postgres://postgres:postgres@db.invalid/x';
    expect(compile({ env: { ...env, DB_URL }, args }).redact(text)).toBe(text);
  });
});

test.each([
  [['Found 2 rows.'], { rows: [1, 2] }, ['Found 2 rows.', '{"rows":[1,2]}']],
  [['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }, ['{ "b": 2, "a": 1 }']],
  [['{"a":1}'], { a: 1, b: 2 }, ['{"a":1}', '{"a":1,"b":2}']],
  [['Hello'], { result: 'Hello' }, ['Hello']],
  [['1', '2'], { result: [1, 2] }, ['1', '2']],
  [['Counted 10.'], 0, ['Counted 10.', '0']],
  [[], [1], ['[1]']],
])('the text %j with the structured content %j is read as %j', (texts, structuredContent, read) => {
  const blocks = (list) => list.map((text) => ({ type: 'text', text }));
  expect(contentOf({ content: blocks(texts), structuredContent })).toEqual(blocks(read));
});

test("an error's structured content is read too", () => {
  const result = { content: [{ type: 'text', text: 'No.' }], structuredContent: { at: 'id' }, isError: true };
  expect(() => contentOf(result)).toThrow('No.\n{"at":"id"}');
});

describe('a configuration file', () => {
  const folder = mkdtempSync(join(tmpdir(), 'loopfuse-mcp-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  function read(content, name = '.mcp.json') {
    const file = join(folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
    const warnings = [];
    return { servers: readMcpConfig(file, (text) => warnings.push(text)), warnings };
  }

  test('of a plugin needs no wrapper', () => {
    expect(read({ db: { command: '${CLAUDE_PLUGIN_ROOT}/db' } }).servers).toEqual({
      db: { command: `${process.env.CLAUDE_PLUGIN_ROOT ?? folder}/db` },
    });
  });

  test('of VS Code may have comments, variables, inputs and an envFile', () => {
    writeFileSync(join(folder, '.env'), '# Keys\nA="1"\nB=2\n');
    const text = `{ // Ours
      "inputs": [{ "id": "db-size", "default": "small" }],
      "servers": { "s": { "command": "x", "args": ["\${workspaceFolder}", "\${input:db-size}", "\${input:path}",],
        /* Keys */ "envFile": "\${workspaceFolder}/.env", "env": { "B": "3" } } } }`;
    expect(read(text, '.vscode/mcp.json')).toEqual({
      servers: { s: { command: 'x', args: [folder, 'small', '${PATH}'], env: { A: '1', B: '3' } } },
      warnings: [],
    });
  });

  test.each([
    [{ timeout: 60 }, 60_000],
    [{ timeout: 1800, autoApprove: [] }, 1_800_000],
    [{ timeout: 2000 }, 2000],
    [{ timeout: 600_000 }, 600_000],
    [{ timeout: '500ms' }, 500],
  ])('with %j allows a call %d ms', (entry, ms) => {
    expect(compile(read({ mcpServers: { s: { command: 'x', ...entry } } }).servers.s).timeout).toBe(ms);
  });

  test('keeps its other servers when some cannot be used, and names those', () => {
    const url = 'https://mcp.invalid';
    const { servers, warnings } = read({
      mcpServers: {
        old: { type: 'sse', url },
        cline: { type: 'streamableHttp', url },
        socket: { type: 'ws', url: 'wss://mcp.invalid' },
        browser: { url, oauth: { clientId: 'app', callbackPort: 3118 } },
        asks: { command: 'x', env: { KEY: '${input:never-set}' } },
      },
    });
    expect(servers).toEqual({ old: { type: 'sse', url }, cline: { type: 'http', url } });
    expect(warnings).toEqual(
      [/"socket".*"ws"/, /"browser".*clientSecret/, /"asks".*NEVER_SET/].map((it) =>
        expect.stringMatching(it),
      ),
    );
  });

  test.each(['aproval', 'requireApproval', 'tool', 'disable'])(
    'that writes a guard as %s is refused',
    (key) => {
      expect(() => read({ s: { command: 'x', [key]: true } })).toThrow(`there is no option "${key}"`);
    },
  );

  test('never offers a tool that it turns off', () => {
    const { servers, warnings } = read({
      listed: { command: 'x', includeTools: ['read', 'drop'], excludeTools: ['drop'] },
      unlisted: { command: 'x', disabledTools: ['drop'] },
      whole: { command: 'x', disabledTools: [] },
    });
    expect(servers).toEqual({ listed: { command: 'x', tools: ['read'] }, whole: { command: 'x' } });
    expect(warnings).toEqual([expect.stringMatching(/"unlisted".*under "tools"/)]);
  });

  test('with a mistake is refused by line, without being quoted', () => {
    expect(() => read('{\n  "key": sk-secret\n}')).toThrow(/JSON: invalid symbol at line 2, column 10\.$/);
  });
});
