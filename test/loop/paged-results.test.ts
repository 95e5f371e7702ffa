import { z } from 'zod';
import { compileAgents } from '../../src/agent/compile-agent';
import { defineTool } from '../../src/agent/define';
import { audit } from '../../src/audit/audit';
import { turnsOf } from '../../src/audit/turns';
import { recordCase } from '../../src/cases/record';
import { sizeOf } from '../../src/core/text';
import { testAgent } from '../../src/testing';
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';
import { inputIn, lastResults, logOf, pageText, reading } from '../support/paging';

const [KB, MB] = [1024, 1024 * 1024];
const LOG = logOf(200 * KB);
const limits = { usd: 1000, turns: 400 };
const paged = (context = {}) => ({ context: { pageResults: true, ...context }, limits });
const giving = (text, options) => ({ log: tool(() => text, options) });
const headOf = (shown) => shown.slice(shown.indexOf('\n') + 1, shown.indexOf('\n[... '));
const storedIn = (world) => [...world.chunks.values()].map(({ data }) => Buffer.from(data).toString()).join();

/** Calls `log`, then `read_result` once for each change to the note's input, and gives those answers. */
async function answersTo(text, changes, context) {
  let input;
  const script = ({ request, turn }) => {
    if (turn === 1) return call('log');
    input ??= inputIn(lastResults(request)[0]);
    return turn - 2 < changes.length ? call('read_result', { id: input.id, ...changes[turn - 2] }) : 'Done.';
  };
  const { requests } = await run({
    ...paged(context),
    loop: { errorStreak: false },
    script,
    tools: giving(text),
  });
  return requests.slice(2).map((request) => resultsIn(request)[0]);
}

/** Follows the notes to the end, and gives all that the model was shown of the result. */
async function readAll(options, first = call('log')) {
  const shown = [];
  const outcome = await run({ ...paged(), script: reading(first, shown), ...options });
  return { ...outcome, shown, text: headOf(shown[0]) + shown.slice(1).map(pageText).join('') };
}

describe('pages', () => {
  test.each([
    ['lines', LOG, 32 * KB],
    ['emoji, escapes and a mark', '\uFEFF' + 'a😀"\\\n\0語👩‍👩‍👧'.repeat(150), 256],
    ['blank space', `a${' '.repeat(3000)}`, 512],
  ])('of %s join up exactly, and none is cut or stored', async (_, log, resultBytes) => {
    const { text, shown, report, world } = await readAll({ ...paged({ resultBytes }), tools: giving(log) });
    expect(report.status).toBe('answered');
    expect(text === log).toBe(true);
    expect(shown.filter((page) => !page.isWellFormed() || sizeOf(page.slice(3)) > resultBytes)).toEqual([]);
    expect(shown[1]).toMatch(`[Characters ${headOf(shown[0]).length} to `);
    expect(shown.at(-1)).toMatch(/\[This is the end of the result.\]$/);
    expect(world.chunks.size).toBe(1);
  });

  test('one line of 5 MB can be read and searched to its end, and a longer result says where it stops', async () => {
    const line = `${'x'.repeat(5 * MB - 6)}needle`;
    const [found, last] = await answersTo(line, [{ search: 'needle' }, { offset: 5 * MB - 8 }]);
    expect(found).toMatch(`[Match at offset ${5 * MB - 6} of ${5 * MB}]`);
    expect(last).toMatch(/\nxxneedle\n\[This is the end/);

    const limit = `[Only the first ${5 * MB - 1} characters (5 MB) were kept.]`;
    const longer = `${'x'.repeat(5 * MB - 1)}😀 needle`;
    const answers = await answersTo(longer, [{ search: 'needle' }, { offset: 5 * MB - 8 }]);
    expect(answers).toEqual([expect.stringContaining(limit), expect.stringContaining(`xxxxxxx\n${limit}`)]);
    const { requests } = await run({ ...paged(), script: [call('log'), 'Done.'], tools: giving(longer) });
    expect(resultsIn(requests[1])[0]).toMatch(limit);
  });

  test('the input is read leniently, and a wrong one says what is wrong', async () => {
    const answers = await answersTo(LOG, [
      { offset: '100,000', search: '' },
      { offset: null, search: 1234 },
      { offset: LOG.length },
      { offset: -1 },
      { id: 'call-1' },
      { query: 'x' },
    ]);
    expect(answers).toEqual(
      [
        '[Characters 100000 to',
        `[Match at offset ${LOG.indexOf('1234')} of`,
        `past the end: ${LOG.length} characters`,
        'must be 0 or more',
        'no stored result with that id',
        'query',
      ].map((part) => expect.stringContaining(part)),
    );
  });
});

describe('search', () => {
  test('is literal, ignores case, and gives true offsets with context', async () => {
    const text = `${'İ'.repeat(40_000)} before (A+)+$ after ${'a'.repeat(40_000)}`;
    const [found, none] = await answersTo(text, [{ search: '(a+)+$' }, { search: 'a.*b' }]);
    expect(found).toMatch(
      /\[Match at offset 40008 of \d+\]\nİ+ before \(A\+\)\+\$ after a+\n\[There are no more/,
    );
    expect(none).toMatch(/^no_results\nNo match/);
  });

  test.each([32 * KB, 256])('goes on past its first matches, in answers of %d bytes', async (resultBytes) => {
    const [log, shown] = [logOf(40 * KB), []];
    const follow = reading(call('log'), shown);
    const script = (cue) => {
      const reply = follow(cue);
      return cue.turn === 2
        ? call('read_result', { ...reply.calls[0].input, offset: 0, search: '0 of' })
        : reply;
    };
    const { report } = await run({ ...paged({ resultBytes }), script, tools: giving(log) });
    const offsets = [...shown.join().matchAll(/Match at offset (\d+)/g)].map(([, at]) => Number(at));
    expect(offsets).toEqual([...log.matchAll(/0 of/g)].map(({ index }) => index));
    expect([report.status, shown.length > 3]).toEqual(['answered', true]);
    expect(shown.slice(1).join()).not.toMatch('left out');
  });
});

describe('what is paged', () => {
  test("results that only the turn's cap cuts, and pages asked for together are whole", async () => {
    const texts = [0, 1, 2, 3].map((n) => `${n}${logOf(n === 3 ? 60 * KB : 20 * KB)}`);
    const script = ({ request, turn }) =>
      [
        () => ({ calls: texts.map((_, n) => ({ name: 'log', input: { n } })) }),
        () => ({
          calls: lastResults(request).map((text) => ({ name: 'read_result', input: inputIn(text) })),
        }),
        () => 'Done.',
      ][turn - 1]();
    const tools = { log: tool(({ n }) => texts[n]) };
    const { requests } = await run({ ...paged({ turnResultBytes: 16 * KB }), script, tools });
    const [cut, pages] = requests.slice(1).map(resultsIn);
    for (const [n, text] of texts.entries()) {
      expect(headOf(cut[n]) + pageText(pages[n])).toBe(text.slice(0, inputIn(pages[n]).offset));
      expect(cut[n].endsWith(text.slice(-500))).toBe(true);
      expect(cut[n].match(/left out/g)).toHaveLength(1);
    }
    for (const turn of [cut, pages]) expect(turn.join('').length).toBeLessThanOrEqual(16 * KB);
  });

  test('an error', async () => {
    const { text, shown } = await readAll({ tools: { log: tool(() => Promise.reject(new Error(LOG))) } });
    expect([shown[0].split('\n')[0], text === LOG]).toEqual(['error: unknown', true]);
  });

  test("a subagent's answer", async () => {
    const [shown, answer] = [[], logOf(50 * KB)];
    const parent = reading(call('writer', { task: 'Write.' }), shown);
    const script = (cue) => (cue.request.messages[0].content === 'Write.' ? answer : parent(cue));
    await run({ ...paged(), script, subagents: [anAgent({ name: 'writer', limits })] });
    expect(headOf(shown[0]) + shown.slice(1).map(pageText).join('')).toBe(answer);
  });

  const ask = defineTool({ description: 'Asks.', input: z.object({}), external: true });
  const hooks = { afterTool: ({ result }) => `<${result.replaceAll('4242-4242', '')}>` };
  test.each(
    [
      ['a result', giving(), hooks, `<${LOG}${LOG}>`],
      ['an external answer', { log: ask }, hooks, `<${LOG}${LOG}>`],
      ['an external answer with no hook', { log: ask }, {}, `${LOG}4242-4242${LOG}`],
    ].map(([name, tools, hooks, text]) => [name, tools, hooks, text.replaceAll(LOG, logOf(50 * KB))]),
  )('%s, as afterTool left it', async (_, tools, hooks, expected) => {
    const shown = [];
    const { calls } = await testAgent(anAgent({ ...paged(), tools, hooks }), {
      task: 'Read.',
      script: reading(call('log'), shown),
      tools: { log: () => `${logOf(50 * KB)}4242-4242${logOf(50 * KB)}` },
    });
    expect(headOf(shown[0]) + shown.slice(1).map(pageText).join('')).toBe(expected);
    expect(calls.at(-1)).toMatchObject({ name: 'read_result', result: shown.at(-1).slice(3) });
  });

  test("an MCP result, and the stored copy has neither a server's secret nor what afterTool removed", async () => {
    const secret = 'tok-5ecret-9876543210';
    const server = { command: process.execPath, args: ['-e', mcpServer], env: { API_TOKEN: secret } };
    const { text, world } = await readAll({ mcpServers: { big: server }, hooks }, call('big__log'));
    expect(text).toBe(`<${'a '.repeat(30_000)}[redacted] ${'b '.repeat(30_000)}>`);
    expect(storedIn(world)).toContain('a [redacted] b');
    expect(storedIn(world)).not.toMatch(/5ecret|4242/);
  });
});

const mcpServer = `require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  const text = 'a '.repeat(30000) + process.env.API_TOKEN + ' 4242-4242' + 'b '.repeat(30000);
  const result = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'big', version: '1' } },
    'tools/list': { tools: [{ name: 'log', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text }] },
  }[method];
  const body = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
});`;

describe('a stored result', () => {
  test('outlasts rollovers, a resume and its worker, and the next worker loads it once', () => {
    const shown = [];
    const options = {
      ...paged({ rolloverEvents: 20 }),
      script: reading(call('log'), shown),
      tools: giving(LOG),
    };
    return serving(options, async ({ client, agent, world, worker, addWorker }) => {
      expect(await client.run(agent, 'Read.', { id: 'a', limits: { turns: 2 } })).toMatchObject({
        reason: 'turns',
      });
      worker.crash();
      addWorker();
      const loads = jest.spyOn(world.chunks, 'get');
      await client.resume('a', { limits: { turns: 20 } });
      expect((await client.wait('a')).status).toBe('answered');
      expect(headOf(shown[0]) + [...new Set(shown.slice(1))].map(pageText).join('')).toBe(LOG);
      expect([loads.mock.calls.length, world.executions.length > 2]).toEqual([1, true]);
    });
  });

  test('is named after each compaction, and a fork has its own, which no other run can read', () => {
    let id;
    const script = ({ request, call: n }) => {
      const said = JSON.stringify(request.messages);
      if (/summar/i.test(JSON.stringify(request.messages.at(-1)).replace(/was summarised/, '')))
        return 'I looked.';
      if (lastResults(request)[0]?.match(/Match at|no stored/)) return lastResults(request)[0];
      if (said.includes('Find it.')) return call('read_result', { id, search: 'line 2500 ' });
      if (n === 1) return call('log', { file: 'app.log' });
      id ??= inputIn(lastResults(request)[0]).id;
      return n < 12 ? call('other', { n }) : 'Done.';
    };
    const tools = { ...giving(LOG), other: tool(({ n }) => `${n}${logOf(30 * KB)}`) };
    return serving(
      { ...paged({ compactAtTokens: 15_000 }), script, tools },
      async ({ client, agent, stepsOf }) => {
        const { turns } = await client.run(agent, 'Look.', { id: 'source' });
        const compactions = (await stepsOf('source')).filter(({ message }) => /^compacted/.test(message));
        expect(compactions.length).toBeGreaterThan(1);
        const { messages } = await client.export('source', { turn: turns });
        expect(JSON.stringify(messages[1])).toContain(
          JSON.stringify(`{"id":"${id}"} log {"file":"app.log"}`).slice(1, -1),
        );

        const fork = await client.wait(await client.fork('source', { turn: turns, message: 'Find it.' }));
        expect(fork.text).toMatch(`Match at offset ${LOG.indexOf('line 2500 ')} `);
        expect((await client.run(agent, 'Find it.')).text).toMatch('no stored result');
      },
    );
  });

  test.each([
    ['fails', () => Promise.reject(new Error('Unavailable.'))],
    ['hangs', () => new Promise(() => {})],
  ])('whose storing %s leaves the call done, and says so', (_, putChunk) => {
    const tools = giving(LOG, { effect: 'idempotent', timeout: 200 });
    return serving(
      { ...paged(), script: [call('log'), 'Done.'], tools },
      async ({ client, agent, world, model }) => {
        world.store.putChunk = putChunk;
        expect((await client.run(agent, 'Read.')).status).toBe('answered');
        expect(resultsIn(model.requests[1])[0]).toMatch(/^ok\n.*left out ...\]\n\[They could not be stored/s);
        expect(tools.log.runs).toHaveLength(1);
      },
    );
  });
});

describe('the loop guard, and an audit', () => {
  const audited = (exported) => audit(turnsOf(exported));
  const stamped = () => ({ log: tool((_, __, n) => `12:00:${10 + n} ${LOG} 12:01:${10 + n}`) });

  test('let a run read 160 pages whose text it has seen before', async () => {
    const log = 'Process 4711 crashed at 12:00:01. More results are available.\n'.repeat(1050);
    const { report, exported, steps } = await readAll({ ...paged({ resultBytes: 512 }), tools: giving(log) });
    expect([report.status, report.turns > 160]).toEqual(['answered', true]);
    expect(steps.filter(({ decision }) => decision === 'warn')).toEqual([]);
    expect(audited(exported).warnedAtTurn).toBeNull();
  });

  test.each([
    ['one page is read again and again', giving(LOG), (turn) => turn === 1, 5],
    ['a long result differs only in its clock times', stamped(), () => true, 4],
    ['such a result and one page of it take turns', stamped(), (turn) => turn % 2 === 1, 7],
  ])('stop a run where %s', async (_, tools, fetches, turns) => {
    let input;
    const script = ({ request, turn }) => {
      if (turn > 1 && fetches(turn - 1)) input = inputIn(lastResults(request)[0]) ?? input;
      return fetches(turn) ? call('log') : call('read_result', input);
    };
    const { report, exported } = await run({
      ...paged(),
      limits: { usd: 100, turns: 20 },
      wrapUp: false,
      script,
      tools,
    });
    expect(report.reason).toBe('loop');
    expect(report.turns).toBeLessThanOrEqual(turns + 1);
    expect(audited(exported)).toMatchObject({ stoppedAtTurn: report.turns });
  });
});

test('a case has the whole result, so its run can read the recorded pages and others', () =>
  serving(
    { ...paged(), script: reading(call('log'), []), tools: giving(LOG, { effect: 'write' }) },
    async ({ client, agent, world }) => {
      await client.run(agent, 'Read.', { id: 'a' });
      const { recorded } = await recordCase(world.store, 'a');
      const again = await testAgent(agent, { case: recorded, recorded: true });
      expect(again.messages).toMatchObject({ length: (await client.export('a')).messages.length });
      expect(again.calls.filter(({ error }) => error)).toEqual([]);

      const script = ({ request, turn }) =>
        turn === 2
          ? call('read_result', { ...inputIn(lastResults(request)[0]), search: 'line 2500 ' })
          : [call('log'), '', 'Done.'][turn - 1];
      const { calls } = await testAgent(agent, { case: recorded, recorded: true, script });
      expect(calls[1].result).toMatch('Match at offset');
      expect(agent.tools.log.runs).toHaveLength(1);
    },
  ));

test("without the option nothing is stored, and read_result is the user's own name to use", async () => {
  const tools = { read_result: tool(() => LOG) };
  const script = [call('read_result'), 'Done.'];
  const { requests, world } = await run({ context: { pageResults: false }, script, tools });
  expect(resultsIn(requests[1])[0]).toMatch(/^ok\nline 0 .*characters left out ...\]\n[^[]*$/s);
  expect([world.chunks.size, requests[0].body.tools.length]).toEqual([0, 1]);

  const taken = /context.pageResults adds a tool named "read_result".*Rename yours/;
  expect(() => compileAgents([anAgent({ ...paged(), tools })])).toThrow(taken);
  expect((await run({ ...paged(), script, forRun: () => ({ tools }) })).report.message).toMatch(taken);
});
