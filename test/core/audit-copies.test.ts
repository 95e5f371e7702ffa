import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { auditFile } from '../../src/audit/audit-file';
import { Copies } from '../../src/audit/copies';
import { scratch } from '../support/basics';
import * as write from '../support/transcripts';

const { calls, jsonl, PERSON, TURN } = write;

/** What the totals count of these files, each of which must be understood in full. */
async function counted(...files) {
  const [copies, total] = [new Copies(), { turns: 0, tokens: 0 }];
  for (const lines of files)
    await auditFile(join(scratch({ 'a.jsonl': jsonl(lines) }), 'a.jsonl'), copies, {
      run({ fresh }) {
        total.turns += fresh.turns;
        total.tokens += fresh.cost?.tokens ?? 0;
      },
      problem: (_, problem) => expect(problem).toBeUndefined(),
    });
  return total;
}

describe('Codex', () => {
  const header = (id, forked_from_id) => ({ type: 'session_meta', payload: { id, forked_from_id } });
  const item = (payload) => ({ type: 'response_item', payload });
  const says = (role, text) => item({ type: 'message', role, content: [{ type: 'output_text', text }] });
  const usage = (tokens) => ({ input_tokens: tokens * 0.9, output_tokens: tokens * 0.1 });
  const count = (last, total) => ({
    type: 'event_msg',
    payload: {
      type: 'token_count',
      info: { last_token_usage: usage(last), total_token_usage: usage(total) },
    },
  });
  const record = (last, response_id = randomUUID()) => ({
    type: 'token_usage_record',
    payload: { response_id, usage: usage(last) },
  });
  const call = [
    item({ type: 'function_call', call_id: 'call_1', name: 'look', arguments: '{}' }),
    item({ type: 'function_call_output', call_id: 'call_1', output: 'Seen.' }),
  ];

  describe.each([
    ['totals', (last, total) => [count(last, total)]],
    ['records', (last) => [record(last)]],
    ['records and then totals', (last, total) => [record(last), count(last, total), count(last, total)]],
    ['totals and then records', (last, total) => [count(last, total), record(last)]],
  ])('with usage in %s', (_, used) => {
    const history = [
      ...[says('user', 'Go.'), ...call, ...used(10_000, 10_000)],
      ...[says('assistant', 'Done.'), ...used(12_000, 22_000)],
    ];
    const more = (text, total = 35_000) => [
      says('user', text),
      says('assistant', text),
      ...used(13_000, total),
    ];
    const parent = [header('p'), ...history];
    const fork = [header('f', 'p'), header('p'), ...history, ...more('One.')];

    test("a fork's copy of its parent is counted once, whichever is read first, and in one file too", async () => {
      for (const files of [[parent, fork], [fork, parent], [[...parent, ...fork]], [fork]])
        expect(await counted(...files)).toEqual({ turns: 3, tokens: 35_000 });
    });

    test('two forks that reach the same totals are both counted, as is a fork of a fork', async () => {
      const twin = [header('t', 'p'), ...history, ...more('Two.')];
      const next = [header('n', 'f'), ...fork.slice(2), ...more('Three.', 48_000)];
      expect(await counted(parent, fork, twin, next)).toEqual({ turns: 5, tokens: 61_000 });
    });

    test("a subagent's copy, which has the usage without the calls, is counted once", async () => {
      const subagent = fork.filter((line) => !call.includes(line));
      expect(await counted(parent, subagent)).toEqual({ turns: 3, tokens: 35_000 });
      expect((await counted(subagent, parent)).tokens).toBe(35_000);
    });
  });

  test('sessions that only happen to be alike are both counted', async () => {
    const session = (id) => [
      header(id),
      says('user', 'Hi.'),
      says('assistant', 'Hi.'),
      count(10_000, 10_000),
    ];
    expect(await counted(session('a'), session('b'))).toEqual({ turns: 2, tokens: 20_000 });
  });

  test('a message from another agent is no turn', async () => {
    const lines = [
      { type: 'inter_agent_communication_metadata', payload: { trigger_turn: true } },
      item({ type: 'agent_message', author: '/root', content: [{ type: 'input_text', text: 'Go.' }] }),
      says('assistant', 'Done.'),
    ];
    expect((await counted(lines)).turns).toBe(1);
  });
});

const anthropic = (story) =>
  write.claudeCode(story).flatMap(({ type, message }) => {
    const isWhole = type === 'user' || message.content[0].type === 'tool_use';
    return isWhole ? { role: type, ...message } : [];
  });

test.each([
  ['Claude Code', write.claudeCode, TURN.tokens],
  ['pi', write.pi, TURN.tokens],
  ['spans', write.otlp, TURN.tokens],
  ['printed spans', write.printedSpans, TURN.tokens],
  ['Anthropic messages, one a line', anthropic, TURN.tokens],
  ['Anthropic messages in a list', (story) => [{ messages: anthropic(story) }], TURN.tokens],
  ['UI messages', write.uiMessages, 0],
])('%s: a conversation that was saved again when it was longer is counted once', async (_, format, each) => {
  const first = [PERSON, ...calls(2)];
  expect(await counted(format(first), format([...first, ...calls(1)]))).toEqual({
    turns: 3,
    tokens: 3 * each,
  });
});

test('a reply with no call is known by its id', async () => {
  const reply = { role: 'assistant', id: `msg_${randomUUID()}`, content: 'Hi.', usage: { input_tokens: 5 } };
  expect(await counted([{ messages: [reply] }, { messages: [reply] }])).toEqual({ turns: 1, tokens: 5 });
});

test('a turn that was first met in the history of a later span is still charged', async () => {
  const spans = write.chatSpans([PERSON, ...calls(3)]);
  expect(await counted(write.exported(spans.slice(2)), write.exported(spans.slice(0, 2)))).toEqual({
    turns: 3,
    tokens: 3 * TURN.tokens,
  });
});

test('ids that a gateway numbers are not taken for copies', async () => {
  const session = write.modelMessages(calls(2, (n) => ({ id: `functions.read_the_file:${n}` })));
  expect((await counted(session, session)).turns).toBe(4);
});
