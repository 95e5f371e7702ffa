import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import command from '../../cli/commands/audit';
import { print, printJson, tell } from '../../cli/output/terminal';
import * as write from '../support/transcripts';

const { calls, claudeCode, codex, pi, jsonl, COMPACTION, PERSON, TURN } = write;

jest.mock('../../cli/output/terminal', () => ({
  ...jest.requireActual('../../cli/output/terminal'),
  print: jest.fn(),
  printJson: jest.fn(),
  tell: jest.fn(),
}));

const root = mkdtempSync(join(tmpdir(), 'loopfuse-audit-'));
afterAll(() => rmSync(root, { recursive: true }));

async function auditFolder(files, json = true) {
  jest.clearAllMocks();
  const folder = mkdtempSync(join(root, 'folder-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const code = await command([folder], { json });
  const [stdout, stderr] = [print, tell].map(({ mock }) => mock.calls.join('\n').replaceAll(folder, '.'));
  return { code, stdout, stderr, runs: printJson.mock.calls.flat() };
}

/** The runs of a file that must be understood in full. */
async function runsOf(lines) {
  const { code, stderr, runs } = await auditFolder({ 'a.jsonl': jsonl(lines) });
  expect([code, stderr]).toEqual([0, expect.not.stringContaining('Cannot')]);
  return runs;
}

const loop = (turns = 6) => [PERSON, ...calls(turns)];
const CLEAN = { warnedAtTurn: null, stoppedAtTurn: null };
const LOOP = { turns: 6, warnedAtTurn: 3, stoppedAtTurn: 4, rule: 'repeat', turnsAfterStop: 2 };
const SESSIONS = ['claudeCode', 'codex', 'pi'];
const WITH_USAGE = [...SESSIONS, 'otlp', 'printedSpans'];

describe.each([...WITH_USAGE, 'modelMessages', 'uiMessages', 'genAi'])('%s', (format) => {
  test('a loop is found in lines, in a list and in a gzipped file', async () => {
    const { code, runs } = await auditFolder({
      'a.jsonl': jsonl(write[format](loop())),
      'b.json': JSON.stringify(write[format](loop()), null, 2),
      'c/d.jsonl.gz': gzipSync(jsonl(write[format](loop()))),
    });
    expect([code, runs]).toMatchObject([0, [LOOP, LOOP, LOOP]]);
  });

  test('a failure is told from a result', async () => {
    const failing = calls(8, (n) => ({ input: { path: 'abcdefgh'[n] }, text: 'No access', failed: true }));
    expect(await runsOf(write[format]([PERSON, ...failing]))).toMatchObject([{ rule: 'sameError' }]);
  });

  test("a person's message resets the guard, and takes a stopped run up again", async () => {
    const steered = [...loop(2), ...loop(2), ...loop(2)];
    expect(await runsOf(write[format](steered))).toMatchObject([{ turns: 6, ...CLEAN }]);
    expect(await runsOf(write[format]([...loop(6), ...loop(2), ...loop(7)]))).toMatchObject([
      { turns: 15, stoppedAtTurn: 4, stops: 2, turnsAfterStop: 5 },
    ]);
  });
});

test.each(WITH_USAGE)('%s: each turn is charged once, and those after the stop apart', async (format) => {
  const cost = (turns) => ({ usd: expect.closeTo(turns * TURN.usd, 9), tokens: turns * TURN.tokens });
  expect(await runsOf(write[format](loop()))).toMatchObject([{ cost: cost(6), costAfterStop: cost(2) }]);
});

test.each(SESSIONS)('%s: a compaction excuses reading again, but not for ever', async (format) => {
  const rounds = (count) => [
    PERSON,
    ...Array.from({ length: count }, () => [...calls(2), COMPACTION]).flat(),
  ];
  expect(await runsOf(write[format](rounds(2)))).toMatchObject([{ turns: 4, ...CLEAN }]);
  expect(await runsOf(write[format](rounds(12)))).toMatchObject([{ stops: 1 }]);
});

test.each(SESSIONS)('%s: a half-written last line is named, and hides nothing', async (format) => {
  expect(await auditFolder({ 'a.jsonl': `${jsonl(write[format](loop()))}{"type":"mess` })).toMatchObject({
    code: 1,
    runs: [LOOP],
    stderr: expect.stringMatching(/a\.jsonl:\d+: .*cut short/),
  });
});

describe('a subagent is a run of its own', () => {
  test.each([
    ['by its id', { isSidechain: true, agentId: 'x' }],
    ['by its first line', { isSidechain: true }],
    ['by the call that started it', { parent_tool_use_id: 'toolu_1' }],
  ])('in Claude Code, %s', async (_, mark) => {
    const main = claudeCode(loop(2));
    main.splice(3, 0, ...claudeCode(loop()).map((line) => ({ ...line, ...mark })));
    const runs = await runsOf(main);
    expect(runs.sort((a, b) => a.turns - b.turns)).toMatchObject([{ turns: 2, ...CLEAN }, LOOP]);
  });

  test('in a trace', async () => {
    const runs = await runsOf(
      write.exported([
        ...write.chatSpans(loop(), 'sub'),
        write.span('sub', 'tool', { 'gen_ai.operation.name': 'invoke_agent' }),
        write.span('tool', 'agent', { 'gen_ai.operation.name': 'execute_tool' }),
        ...write.chatSpans(loop(2)),
      ]),
    );
    expect(runs.sort((a, b) => a.turns - b.turns)).toMatchObject([{ turns: 2, ...CLEAN }, LOOP]);
  });
});

test('branches from one point are not a loop', async () => {
  const trunk = pi([PERSON, ...calls(1, () => ({ text: 'first', input: {} }))]);
  const branch = () => {
    const [, first, ...rest] = pi(calls(1));
    return [{ ...first, parentId: trunk.at(-1).id }, ...rest];
  };
  const lines = [...trunk, ...Array.from({ length: 5 }, branch).flat()];
  expect(await runsOf(lines)).toMatchObject([{ turns: 6, ...CLEAN }]);
});

test("Codex's early rollouts, whose items are bare, are read", async () => {
  const items = codex(loop()).flatMap(({ type, payload }) => (type === 'response_item' ? payload : []));
  const head = [{ id: 's', timestamp: '2025-08-01', instructions: null }, { record_type: 'state' }];
  expect(await runsOf([...head, ...items])).toMatchObject([LOOP]);
});

test.each([
  ['claude-sonnet-4-5-20250929', 0.0075],
  ['us.anthropic.claude-opus-4-1-20250805-v1:0', 0.0375],
  ['claude-opus-4-6[1m]', 0.0125],
  ['claude-opus-4-9', null],
])('a turn of %s costs %s dollars', async (model, usd) => {
  const { runs } = await auditFolder({
    'a.jsonl': jsonl(claudeCode(loop(1))).replaceAll(write.MODEL, model),
  });
  expect(runs[0].cost).toEqual({ usd, tokens: TURN.tokens, unpricedTokens: usd ? 0 : TURN.tokens });
});

test('counts that were saved as text cost the same', async () => {
  const { runs } = await auditFolder({
    'a.jsonl': jsonl(claudeCode(loop(1))).replace(/(?<=_tokens":)\d+/g, '"$&"'),
  });
  expect(runs[0].cost.usd).toBe(TURN.usd);
});

test.each([
  ['the fields event, tool', [{ event: 'call', tool: 'look' }]],
  ['the type "step"', [{ type: 'step', sessionId: 's', tool: 'look' }]],
  ['the type "tool_call"', [...claudeCode(loop(1)), { type: 'tool_call', uuid: 'u', name: 'look' }]],
  ['the type "invoke"', [{ role: 'assistant', content: [{ type: 'invoke', name: 'look' }] }]],
  ['the fields toolUse', [{ role: 'assistant', content: [{ toolUse: { name: 'look' } }] }]],
  ['"toolCalls"', [{ role: 'assistant', content: '', toolCalls: [{ name: 'look' }] }]],
  ['the type "new_call"', [{ type: 'response_item', payload: { type: 'new_call' } }]],
  ['the role "robot"', [{ type: 'message', message: { role: 'robot' } }]],
  ['no gen_ai.input.messages', write.exported([write.span('a', '', { 'gen_ai.operation.name': 'chat' })])],
  ['could be paired', write.modelMessages(loop()).filter(({ role }) => role !== 'tool')],
])('what is not understood does not pass as clean: %s', async (named, lines) => {
  expect(await auditFolder({ 'a.jsonl': jsonl(lines) }, false)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(named),
    stdout: expect.stringContaining('Not everything could be read'),
  });
});

describe('a folder', () => {
  test('is totalled, with the turns that a resumed session copied counted once', async () => {
    const first = loop();
    const { code, stdout, stderr } = await auditFolder(
      {
        'a/1.jsonl': jsonl(claudeCode(first)),
        'a/1/tool-results/big.json': '[1]',
        'a/2.jsonl': jsonl(claudeCode([...first, ...loop(2)])),
        'b.jsonl': jsonl(codex(loop(1))).replaceAll(write.MODEL, 'gpt-99'),
      },
      false,
    );
    expect([code, stderr]).toEqual([
      0,
      'Skipped 1 file not named like a transcript: a/1/tool-results/big.json.',
    ]);
    expect(stdout).toMatch(/^\.\/a\/1\.jsonl: warned at turn 3, stopped at 4 of 6 .*\n {2}The 2 turns after/);
    expect(stdout.split('\n').slice(-4)).toEqual([
      '3 runs: 2 warned, 2 stopped, 2 turns saved.',
      expect.stringMatching(/^The turns after a stop cost \$0\.0\d+ \(22,200 tokens\)\.$/),
      expect.stringMatching(/cost \$0\.060?, plus 11,100 tokens at an unknown price \(gpt-99\)\.$/),
      'Not counted again: 6 turns that an earlier run also holds.',
    ]);
  });

  test('whose sessions number their calls alike has no copies', async () => {
    const session = jsonl(codex(calls(6, (n) => ({ id: `call_${n}` }))));
    const { runs } = await auditFolder({ 'a.jsonl': session, 'b.jsonl': session });
    expect(runs.map(({ repeatedTurns }) => repeatedTurns)).toEqual([0, 0]);
  });

  test.each([
    ['a.jsonl.gz', 'not gzip', 'incorrect header'],
    ['a.jsonl.zst', 'packed', 'unpack it'],
    ['a.jsonl', '', 'it is empty'],
  ])('is read on after a bad %s', async (name, content, cause) => {
    expect(await auditFolder({ [name]: content, 'b.jsonl': jsonl(pi(loop())) })).toMatchObject({
      code: 2,
      runs: [LOOP],
      stderr: expect.stringContaining(cause),
    });
  });

  test('with no transcript is refused', async () => {
    expect(await auditFolder({ 'notes.md': 'Hi.' })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('holds no transcript'),
    });
  });
});

// The figures were counted without the readers: distinct message ids, turn_context lines, and assistant messages.
(process.env.LOOPFUSE_DATA ? describe : describe.skip).each([
  ['claude-code-1', 40, claudeCode],
  ['claude-code-2', 4, claudeCode],
  ['codex', 21, codex],
  ['pi', 453, pi],
])('the real session %s', (name, turns, format) => {
  const sample = () => readFileSync(join(process.env.LOOPFUSE_DATA, 'transcripts', `${name}.jsonl.gz`));

  test('is read in full, and is not stopped', async () => {
    expect(await auditFolder({ 'a.jsonl.gz': sample() })).toMatchObject({
      code: 0,
      runs: [{ turns, ...CLEAN }],
    });
  });

  test('is stopped at a loop that is planted in it', async () => {
    const planted = format(calls(6)).filter(({ type }) => type !== 'session');
    const { code, runs } = await auditFolder({ 'a.jsonl': `${gunzipSync(sample())}\n${jsonl(planted)}` });
    expect([code, runs]).toMatchObject([0, [{ turns: turns + 6, stoppedAtTurn: turns + 4, rule: 'repeat' }]]);
  });
});
