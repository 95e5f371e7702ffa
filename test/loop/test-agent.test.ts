import { join } from 'node:path';
import { setTimeout as reallySleep } from 'node:timers/promises';
import { z } from 'zod';
import { testAgent } from '../../src/testing';
import { anAgent, tool } from '../support/agents';
import { call, endless, resultsIn, ROOT } from '../support/basics';

const task = 'Do it.';
const never = () => new Promise(() => {});
const waited = ({ requests }) => requests.at(-1).at - requests[0].at;

test('runs the real tools, and stand-ins where they are named', async () => {
  const refund = tool(undefined, { input: z.object({ usd: z.coerce.number() }) });
  const agent = anAgent({ tools: { find: tool(() => ['A-1']), refund } });
  const { report, calls, requests, messages } = await testAgent(agent, {
    task,
    script: [call('find'), call('refund', { usd: 'many' }), call('refund', { usd: '12' }), 'Refunded.'],
    tools: { refund: ({ usd }) => `sent ${usd}` },
  });
  expect(report).toMatchObject({ status: 'answered', text: 'Refunded.', turns: 4, toolCalls: 2 });
  expect(calls).toEqual([
    { name: 'find', input: {}, result: ['A-1'] },
    { name: 'refund', input: { usd: 12 }, result: 'sent 12' },
  ]);
  expect(refund.runs).toEqual([]);
  expect(report.spend.usd).toBeCloseTo(
    requests.reduce((sum, { usd }) => sum + usd, 0),
    9,
  );
  expect([requests.length, messages.length]).toEqual([4, 8]);
});

test('the guard, the budget and the limits option are the real ones', async () => {
  const agent = anAgent({ tools: { find: tool(({ n }) => `page ${n}`) } });
  const looping = await testAgent(agent, { task, script: [call('find')] });
  expect([looping.report.reason, looping.calls.length]).toEqual(['loop', 2]);
  const script = endless('find', { outputTokens: 1000 });
  const { report } = await testAgent(agent, { task, script, limits: { usd: 0.1 } });
  expect(report).toMatchObject({ reason: 'budget', spend: { limitUsd: 0.1 } });
});

describe('subagents', () => {
  const read = tool(() => 'a page', { approval: true });
  const reader = anAgent({ name: 'reader', description: 'Reads.', tools: { read } });
  const agent = anAgent({ subagents: [reader] });
  const delegate = call('reader', { task: 'Read.' });

  test('play from the same script, with the same stand-ins and approvals', async () => {
    const script = [delegate, call('read'), 'It is blue.', 'Blue.'];
    const options = { task, script, tools: { read: () => 'blue' }, approve: () => true };
    const { report, calls, requests } = await testAgent(agent, options);
    expect([report.text, resultsIn(requests[3])]).toEqual(['Blue.', ['ok\nIt is blue.']]);
    expect(calls).toEqual([{ name: 'read', input: {}, result: 'blue' }]);
  });

  test('can have a stand-in, which lasts for one test', async () => {
    const { calls } = await testAgent(agent, {
      task,
      script: [delegate, 'Red.'],
      tools: { reader: () => 'red' },
    });
    expect(calls).toEqual([{ name: 'reader', input: { task: 'Read.' }, result: 'red' }]);
    expect((await testAgent(agent, { task, script: [delegate, 'Red.'] })).requests).toHaveLength(3);
  });
});

test("an MCP server's tools run or have stand-ins, and the server ends with the test", async () => {
  const server = { command: process.execPath, args: [join(ROOT, 'test/support/mcp-server.js')] };
  const agent = anAgent({ mcpServers: { kit: server } });
  const script = [call('kit__die'), call('kit__pid'), 'Done.'];
  const { calls, requests } = await testAgent(agent, { task, script, tools: { kit__die: () => 'spared' } });
  expect(calls).toMatchObject([{ name: 'kit__die', result: 'spared' }, { name: 'kit__pid' }]);
  const pid = Number(resultsIn(requests[2])[0].split('\n')[1]);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  await expect(testAgent(agent, { task, script, tools: { kit__dye: () => '' } })).rejects.toThrow(
    /"kit__dye".*kit__die/,
  );
});

describe('approve', () => {
  const agent = anAgent({ tools: { refund: tool(undefined, { effect: 'once', approval: true }) } });
  const script = [{ calls: [1, 2, 3].map((usd) => ({ name: 'refund', input: { usd } })) }, 'Done.'];

  test('is asked once about each call, and may give a reason', async () => {
    const approve = jest.fn(async ({ input }) => [true, false, 'Too much.'][input.usd - 1]);
    const { calls, requests } = await testAgent(agent, { task, script, approve });
    expect(approve.mock.calls.map(([{ id }]) => id)).toEqual(['call-1-1', 'call-1-2', 'call-1-3']);
    expect(calls).toMatchObject([{ input: { usd: 1 } }]);
    expect(resultsIn(requests[1])).toEqual([/^ok/, /denied/, /Too much\./].map(expect.stringMatching));
  });

  test('without it, the calls expire after a virtual week', async () => {
    const result = await testAgent(agent, { task, script });
    expect([result.calls, waited(result)]).toEqual([[], 7 * 24 * 3_600_000]);
  });

  test('what it throws fails the test', async () => {
    const approve = () => Promise.reject(new Error('Not expected.'));
    await expect(testAgent(agent, { task, script, approve })).rejects.toThrow('Not expected.');
  });
});

describe('time', () => {
  test('is virtual for a retry, a slow reply and a silent stream', async () => {
    const busy = { error: { status: 429, headers: { 'retry-after': '600' } } };
    expect(waited(await testAgent(anAgent(), { task, script: [busy, 'Done.'] }))).toBe(600_000);
    const slow = await testAgent(anAgent(), { task, script: [{ text: 'Done.', delayMs: 300_000 }] });
    expect(slow.report).toMatchObject({ status: 'answered', workingMs: 300_000 });
    const silent = await testAgent(anAgent(), { task, script: [{ text: 'Hm', fault: 'stall' }, 'Done.'] });
    expect([silent.report.text, waited(silent) > 90_000]).toEqual(['Done.', true]);
  });

  test('stands still while a real tool is at work', async () => {
    const agent = anAgent({ tools: { slow: tool(() => reallySleep(300, 'finished')) } });
    const result = await testAgent(agent, { task, script: [call('slow'), 'Done.'] });
    expect([result.calls[0].result, result.report.workingMs, waited(result)]).toEqual(['finished', 0, 0]);
  });

  test('a tool that never returns meets its timeout', async () => {
    const hang = tool(never, { effect: 'write', timeout: 30 });
    const { report, requests } = await testAgent(anAgent({ tools: { hang } }), {
      task,
      script: [call('hang'), 'Done.'],
    });
    expect([report.status, hang.runs[0].signal.aborted]).toEqual(['answered', true]);
    expect(resultsIn(requests[1])[0]).toMatch(/Timed out/);
  });

  test("Jest's fake timers do not stop it", async () => {
    jest.useFakeTimers();
    try {
      const agent = anAgent({ tools: { find: tool(), hang: tool(never, { effect: 'write', timeout: 30 }) } });
      const script = [{ error: { status: 529 } }, call('find'), call('hang'), 'Done.'];
      expect((await testAgent(agent, { task, script })).report.text).toBe('Done.');
      expect(jest.getTimerCount()).toBe(0);
    } finally {
      jest.useRealTimers();
    }
  });
});

test("a script's error fails the test, and a tool's goes to the model", async () => {
  const error = new Error('Broken.');
  const fail = () => {
    throw error;
  };
  const agent = anAgent({ tools: { find: tool(fail) } });
  await expect(testAgent(agent, { task, script: fail })).rejects.toBe(error);
  const { report, calls } = await testAgent(agent, { task, script: [call('find'), 'Sorry.'] });
  expect([report.text, calls]).toEqual(['Sorry.', [{ name: 'find', input: {}, error }]]);
});

test('typed output arrives as JSON, as it does from a server', async () => {
  const output = z.object({ on: z.string().transform((day) => new Date(day)) });
  const { report } = await testAgent(anAgent({ output }), {
    task,
    script: ['{"on": 3}', '{"on": "2026-01-02"}'],
  });
  expect(report).toMatchObject({ turns: 2, output: { on: '2026-01-02T00:00:00.000Z' } });
});

test.each([
  [{ tools: { refnd: () => '' } }, 'no tool "refnd" to stand in for. Its tools are: refund'],
  [{ tool: {} }, 'did you mean "tools"'],
  [{ limits: { maxUsd: 1 } }, 'did you mean "usd"'],
  [{ script: [] }, 'script'],
  [{ script: [{ call: [{ name: 'refund' }] }] }, 'did you mean "calls"'],
  [{ script: () => ({ calls: [{ name: 'refund', args: {} }] }) }, 'args'],
  [{ approve: true }, 'approve must be a function'],
])('%j is refused before a tool runs', async (slip, advice) => {
  const refund = tool();
  const options = { task, script: [call('refund'), 'Done.'], ...slip };
  await expect(testAgent(anAgent({ tools: { refund } }), options)).rejects.toThrow(advice);
  expect(refund.runs).toEqual([]);
});
