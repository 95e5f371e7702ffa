import { agentQueue } from '../../src/core/ids';
import { inOrder, linked, sent, withClient } from '../support/attaching';
import { document, pdf } from '../support/files';
import { call, resultsIn, run, serving, tool } from '../support/in-process';

const cannotCount = (anthropic) => delete anthropic.messages.countTokens;

describe('the budget', () => {
  test('a PDF that is small in bytes and large in tokens is not sent', async () => {
    const { report, requests } = await run({
      task: [document(pdf(90))],
      script: ['Seen.'],
      limits: { usd: 0.5 },
    });
    expect([report.reason, requests]).toEqual(['budget', []]);
  });

  test("a PDF in a workflow's own input is counted even when a wrap-up is the first request", () =>
    serving(
      { script: ['My best.'], wrapUp: true, limits: { usd: 0.5, turns: 1 } },
      async ({ client, agent, world, model }) => {
        await world.store.start(
          'job',
          agentQueue(agent.name),
          { agent: agent.name, task: [document(pdf(90))] },
          '',
        );
        expect((await client.wait('job')).text).toBe('My best.');
        expect(model.requests.map(sent)).toEqual([[]]);
      },
    ));

  test('a wrap-up does without a PDF that it cannot pay for', async () => {
    const { report, requests } = await run({
      script: [call('get'), 'My best.'],
      tools: { get: tool(() => pdf(90)) },
      limits: { usd: 0.5 },
      wrapUp: true,
    });
    expect(report).toMatchObject({ reason: 'budget', text: 'My best.' });
    expect(resultsIn(requests[1])[0]).toMatch(/^error.*too little of the limits/s);
  });

  test("a task's PDF is counted again after a summary, and for a fallback model", () => {
    const counted = [];
    const spy = ({ messages }) => {
      const { countTokens } = messages;
      messages.countTokens = (params, options) => (counted.push(params.model), countTokens(params, options));
    };
    const options = {
      script: inOrder([
        call('read'),
        call('read', { n: 2 }),
        call('read', { n: 3 }),
        { stopReason: 'refusal' },
        'Done.',
      ]),
      tools: { read: tool(({ n }) => (n ? `${n}` : 'word '.repeat(5000))) },
      context: { compactAtTokens: 5000 },
      fallbackModel: 'claude-haiku-4-5',
      limits: { usd: 20 },
    };
    return withClient(spy, options, async ({ client, agent }) => {
      expect((await client.run(agent, [document(pdf(1))])).status).toBe('answered');
      expect(counted).toEqual([agent.model, agent.model, 'claude-haiku-4-5']);
    });
  });

  test.each([
    ['a client that cannot count', cannotCount, document(pdf(1))],
    [
      'a file of the Files API',
      cannotCount,
      { type: 'document', source: { type: 'file', file_id: 'file_1' } },
    ],
    ['a URL', () => {}, linked],
  ])('with %s, a PDF needs softLimit', async (_, change, block) => {
    const ended = (softLimit) =>
      withClient(change, { script: ['Seen.'], softLimit }, async ({ client, agent, model }) => {
        const { status, message } = await client.run(agent, [block]);
        return [status, model.requests.length, message];
      });
    expect(await ended(false)).toEqual(['failed', 0, expect.stringContaining('softLimit: true')]);
    expect(await ended(true)).toEqual(['answered', 1, expect.anything()]);
  });

  test("a tool's PDF that cannot be counted is an error for the model", () =>
    withClient(
      cannotCount,
      { script: [call('get'), 'Done.'], tools: { get: tool(() => pdf(1)) } },
      async ({ client, agent, model }) => {
        expect((await client.run(agent, 'Go.')).status).toBe('answered');
        expect(resultsIn(model.requests[1])[0]).toMatch(/^error.*cannot count tokens/s);
      },
    ));

  test('an outage during the count is waited out', () => {
    let failures = 6;
    const flaky = ({ messages }) => {
      const { countTokens } = messages;
      const down = Object.assign(new Error('Overloaded'), { status: 529, type: 'overloaded_error' });
      messages.countTokens = (...args) => (failures-- > 0 ? Promise.reject(down) : countTokens(...args));
    };
    return withClient(flaky, { script: ['Seen.'], timeouts: { outage: '1h' } }, async ({ client, agent }) => {
      expect((await client.run(agent, [document(pdf(1))])).status).toBe('answered');
      expect(failures).toBe(-1);
    });
  });
});
