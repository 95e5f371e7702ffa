import { rawHistory, resultsIn, run, tool } from '../support/harness';

test('what would spoil a payload or a request is cut or mended, and the run goes on', async () => {
  const circular = { name: 'loop' };
  circular.self = circular;
  const cases = [
    [() => circular, /Circular/],
    [() => 'half \ud83d', /half \ufffd$/],
    [() => '\u0000'.repeat(3e6), /left out/],
    [() => Buffer.alloc(64), /^error[^]*The tool ran, but what it attached cannot be shown/],
    [() => Promise.reject(new Error('😀'.repeat(3e6))), /left out/],
  ];
  const { report, requests } = await run({
    script: [{ calls: cases.map((_, n) => ({ name: 'each', input: { n } })) }, 'Done.'],
    tools: { each: tool(({ n }) => cases[n][0]()) },
  });
  expect(report.status).toBe('answered');
  expect(resultsIn(requests[1])).toEqual(cases.map(([, pattern]) => expect.stringMatching(pattern)));
});

test('the API key reaches no history, whoever echoes it', async () => {
  const key = 'scripted-model-dummy-key';
  const tools = { says: tool(() => ({ key })), throws: tool(() => Promise.reject(new Error(key))) };
  const script = [
    { calls: [{ name: 'says' }, { name: 'throws' }] },
    { error: { status: 401, message: `Bad key ${key}` } },
  ];
  const { report, model } = await run({ script, tools });
  expect([model.apiKey, report.message]).toEqual([key, expect.stringContaining('Bad key [redacted]')]);
  expect(await rawHistory(report.id)).not.toContain(key);
});
