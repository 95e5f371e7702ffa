// A user's program from release 0.1.0, against today's build. A failure here means that a change breaks users.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/basics';
import { start } from '../support/cli';
import { slowTest } from '../support/slow';

/** The changelog's upgrade steps, as far as the program needs them. */
const STEPS = [
  ['unit.ts', /idempotencyKey: 'key'/g, "$&, vars: {}, runId: 'run', callId: 'call', progress() {}"],
  ['unit.ts', /(?<=\n +)message: '',/g, "$& fact: { code: 'answered' },"],
  [
    'types.ts',
    'task: string): Promise<Report<T>>',
    "task: string): Promise<Report<import('loopfuse').AsJson<T>>>",
  ],
  ['types.ts', /\.\.\.report, startedAt: ('.*?')/, "$&, updatedAt: $1, title: '', labels: {}"],
  ['types.ts', "case 'terminated':", "$& case 'interrupted': case 'not_done':"],
  ['types.ts', 'no_finish_line: 8,', '$& unfinished_work: 10, broken_check: 11, account_refused: 12,'],
  ['types.ts', /(interface (Connect|Submit|Resume|Search|Serve|Embed|Child|Job) .*\n {2}tenant)/g, '$1?'],
  ['service.ts', /(, tenant(?= })|\n {4}tenant,)/g, ''],
  [
    'service.ts',
    'assert.deepEqual(decided, [large, small])',
    'assert.deepEqual(decided, [large, small].map((call) => ({ ...call, confirmed: true })))',
  ],
  ['own-worker.ts', ", tenant: 'acme'", ''],
  ['workflows.ts', /, tenant: 'acme'/g, ''],
];

// It must be inside the package to import it by name, and as deep as the original.
const PROGRAM = mkdtempSync(join(ROOT, 'test/releases/.upgraded-'));
cpSync(join(ROOT, 'test/releases/0.1.0-program'), PROGRAM, { recursive: true });
for (const [file, from, to] of STEPS)
  writeFileSync(join(PROGRAM, file), readFileSync(join(PROGRAM, file), 'utf8').replace(from, to));
afterAll(() => rmSync(PROGRAM, { recursive: true }));

async function run(command, args, env) {
  const { child, done } = start(args, { bin: join(ROOT, 'node_modules', command), env });
  const timer = setTimeout(() => child.kill('SIGKILL'), 110_000);
  return done.finally(() => clearTimeout(timer));
}

// With TypeScript 6, which must be able to read the declarations that version 7 writes.
slowTest('a program written against 0.1.0 compiles after the upgrade steps', async () => {
  expect(await run('typescript/bin/tsc', ['-p', PROGRAM])).toMatchObject({ code: 0, stdout: '' });
});

test.concurrent('a program written against 0.1.0 still gets the same results', async () => {
  const env = { MCP_SERVER: join(ROOT, 'test/support/mcp-server.js') };
  const { code, stdout, stderr } = await run(
    '.bin/jiti',
    [join(PROGRAM, 'main.ts'), process.env.TEST_ADDRESS],
    env,
  );
  expect(code === 0 || stderr).toBe(true);
  expect(JSON.parse(stdout)).toEqual({
    tools: {
      found: [12, 30],
      nothing: 'None.',
      failure: ['ToolFailure', 'transient', 'Try later.', true, 10],
      harmlessByDefault: false,
    },
    values: ['good nobody', 'good nobody', 'bad limits', 'bad operator'],
    model: {
      reply: ['other', 'refusal', 'thinking', 'text', 'text'],
      billedUsd: 0.018,
      statuses: [429, 502, 400],
    },
    ownLoop: {
      waits: [['rate_limit', 2000]],
      alarms: ['warn repeat', 'stop repeat'],
      toolWaits: [1000, 'gives up'],
      hugePromptStops: true,
    },
    service: {
      approvals: {
        ending: ['answered', true, 3, 1.5],
        results: ['[12,30]', 'no_results', '2', 'It is 42.', '{"usd":12}', 'error: permission', 'Sent.'],
        child: ['42', '1'],
        steered: true,
        refunds: [12],
        notifyTriesAndKeys: [3, 1],
        pool: [10, null],
      },
      resumes: {
        stop: ['stopped', 'turns', 'limits', 'string', true],
        watched: true,
        last: 'stop',
        text: 'Found again.',
      },
      cancels: 'cancelled',
      typed: [3, 3, 3],
      children: ['adder answered'],
      streamed: '{"n": 3}',
    },
    ownWorker: { children: [7, 'budget', 'answered'], outputs: Array(4).fill({ n: 7 }) },
  });
});
