import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import command from '../../cli/commands/audit';
import { printJson, tell } from '../../cli/output/terminal';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(`c${n}`, n)).flat();
const anthropicTurn = (id, content = 'same') => [
  { role: 'assistant', content: [{ type: 'tool_use', id, name: 'look', input: { a: 1, b: 2 } }] },
  { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] },
];
const messages = [{ role: 'user', content: 'Go.' }, ...times(6, (id) => anthropicTurn(id))];
const openai = times(6, (id, n) => [
  {
    role: 'assistant',
    content: null,
    tool_calls: [
      {
        id,
        type: 'function',
        function: { name: 'look', arguments: n % 2 ? '{"a":1,"b":2}' : '{ "b": 2, "a": 1 }' },
      },
    ],
  },
  { role: 'tool', tool_call_id: id, content: 'same' },
]);
const line = (id, list = messages) => JSON.stringify({ id, messages: list });

jest.mock('../../cli/output/terminal', () => ({
  ...jest.requireActual('../../cli/output/terminal'),
  printJson: jest.fn(),
  tell: jest.fn(),
}));

const folder = mkdtempSync(join(tmpdir(), 'loopfuse-audit-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function auditOf(files) {
  jest.clearAllMocks();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const code = await command(
    Object.keys(files).map((name) => join(folder, name)),
    { json: true },
  );
  return { code, stderr: tell.mock.calls.join('\n'), runs: printJson.mock.calls.flat() };
}

test('every shape of one transcript gives the same result', async () => {
  const { code, runs } = await auditOf({
    'request.json': JSON.stringify({ model: 'm', messages }, null, 2),
    'list.json': JSON.stringify(messages),
    'runs.json': JSON.stringify([{ id: 7, messages }], null, 1),
    'windows.json': `\ufeff${JSON.stringify({ messages }, null, 2).replaceAll('\n', '\r\n')}\r\n`,
    'lines.jsonl': `\ufeff${line('a')}\r\n\r\n${line('b\u2028')}`,
    'lines.txt': `${line('c')}\n${line('d')}\n`,
    'lines.jsonl.gz': gzipSync(line('e')),
    'openai.json': JSON.stringify({ messages: [{ role: 'system', content: 'Hi.' }, ...openai] }),
  });
  expect([code, runs.length]).toEqual([0, 10]);
  for (const run of runs)
    expect(run).toMatchObject({ turns: 6, warnedAtTurn: 3, stoppedAtTurn: 4, rule: 'repeat' });
});

test("a refused call has no result, and a person's message resets the guard", async () => {
  const lucky = times(5, (id, n) => anthropicTurn(id, n === 2 ? 'news' : 'same'));
  const steered = times(6, (id) => [...anthropicTurn(id), { role: 'user', content: 'Again.' }]);
  const { runs } = await auditOf({ 'a.jsonl': `${line('lucky', lucky)}\n${line('steered', steered)}` });
  expect(runs).toMatchObject([
    { stoppedAtTurn: 4 },
    { id: 'steered', warnedAtTurn: null, stoppedAtTurn: null, rule: null },
  ]);
});

test('a broken line is named, and the rest is read', async () => {
  const { code, runs, stderr } = await auditOf({
    'a.jsonl': ['{"id":', line('a'), '{"id":1}', '7', line('b', [{ role: 'robot' }]), line('c')].join('\n'),
  });
  expect([code, runs.map(({ id }) => id)]).toEqual([1, ['a', 'c']]);
  expect(stderr.match(/a\.jsonl:\d/g)).toEqual(['a.jsonl:1', 'a.jsonl:3', 'a.jsonl:4', 'a.jsonl:5']);
});

test.each([
  ['empty.json', '', 'it is empty'],
  ['wide.json', Buffer.from(`\ufeff${line('a')}`, 'utf16le'), 'not UTF-8'],
  ['cut.jsonl.gz', gzipSync(line('a')).subarray(0, 40), 'unexpected end of file'],
  ['cut.json', '{\n"messages": [', 'not valid JSON'],
])('%s is refused with its cause', async (name, content, cause) => {
  expect(await auditOf({ [name]: content })).toEqual({
    code: 2,
    runs: [],
    stderr: expect.stringContaining(cause),
  });
});
