// The harness fails any run in which a request is invalid, as by holding too many images or bytes.
import { contentOf } from '../../activities/mcp/content';
import { UsageError } from '../../src/core/errors';
import { agentQueue } from '../../src/core/ids';
import { RULEBOOKS } from '../../src/core/rulebook';
import { testAgent } from '../../src/testing';
import { inOrder, PHOTO, sent, SMALL, takeRejections } from '../support/attaching';
import { BROKEN_PDF, digest, document, filesIn, image, JPEG, MB, pdf, png, text } from '../support/files';
import { anAgent, asksForSummary, call, resultsIn, run, serving, tool } from '../support/in-process';

const largePdf = (bytes) => Buffer.concat([pdf(1)], bytes);

describe('in a task', () => {
  test('files reach the model and the export whole, typed by their bytes, and stay out of the history', async () => {
    const files = [PHOTO, JPEG, pdf(20)];
    const marked = { ...text('Look.'), cache_control: { type: 'ephemeral', ttl: '1h' } };
    const task = [marked, text(' '), image(PHOTO), document(JPEG), image(pdf(20))];
    const { report, requests, exported, world, model } = await run({ task, script: ['Seen.'] });
    expect(report).toMatchObject({ status: 'answered', spend: { usd: model.billedUsd } });
    expect([sent(requests[0]), filesIn(exported.messages)]).toEqual([files.map(digest), files.map(digest)]);
    const [first, ...blocks] = exported.messages[0].content;
    expect(first).toEqual(text('Look.'));
    expect(blocks.map(({ type, source }) => `${type} ${source.media_type}`)).toEqual([
      'image image/png',
      'image image/jpeg',
      'document application/pdf',
    ]);
    expect(world.executions[0].size.bytes).toBeLessThan(20_000);
    expect(world.executions[0].memo.task).toBe('Look. [image] [image] [document]');
  });

  test('what cannot be attached is refused before anything is stored or started', () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, world }) => {
      await client.run(agent, [image(SMALL)], { id: 'theirs' });
      const { task: stolen } = world.executions[0].launch.input;
      const wide = png({ width: 2001, height: 1 });
      for (const [task, why] of [
        [[document(largePdf(5 * MB + 1))], /block 1 of the task.*5 MB, and this takes 5.01 MB/],
        [[image(Buffer.alloc(51 * MB))], /this takes 51 MB/],
        [[image(PHOTO), image(png({ bytes: 3 * MB + 1 }))], /block 2.*8 MB in all/],
        [[text('Hi.'), document(Buffer.alloc(3))], /block 2.*not a PNG/],
        [[image(SMALL.subarray(0, 900))], /damaged/],
        [Array(21).fill(image(wide)), /20 if any is over 2000 px/],
        [stolen, /refers to a stored file/],
        [[{ type: 'document', source: { type: 'content', content: stolen } }], /only text/],
        [[{ type: 'image', source: { type: 'base64', data: SMALL } }], /string as its source.data/],
        [[{ type: 'tool_result' }], /must have the type/],
        [[null], /must have the type/],
        [image(SMALL), /put it in a list/],
        [[], /blank/],
        [[text('x'.repeat(MB)), image(SMALL)], /over the limit of 1024 KB/],
      ]) {
        const error = await client.submit(agent, task).catch((thrown) => thrown);
        expect([error instanceof UsageError, error.message]).toEqual([true, expect.stringMatching(why)]);
      }
      expect([world.executions.length, world.chunks.size]).toEqual([1, 1]);
    }));

  test("a reference that is written into a workflow's input cannot find another run's file", () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, world, model }) => {
      await client.run(agent, [image(SMALL)], { id: 'theirs' });
      const { input, taskQueue } = world.executions[0].launch;
      await world.store.start('mine', taskQueue, input, '');
      expect(await client.wait('mine')).toMatchObject({ status: 'failed', reason: 'validation' });
      expect(model.requests).toHaveLength(1);
    }));

  test('the same id and files are stored and billed once, and other files are another task', () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, world, model }) => {
      await Promise.all([1, 2].map(() => client.run(agent, [image(PHOTO)], { id: 'job' })));
      await expect(client.run(agent, [image(SMALL)], { id: 'job' })).rejects.toThrow(/another task/);
      expect([model.requests.length, world.chunks.size]).toEqual([1, 4]);
    }));

  test("data in a workflow's own input is checked and stored", () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, world, model }) => {
      const start = (id, task) =>
        world.store
          .start(id, agentQueue(agent.name), { agent: agent.name, task }, '')
          .then(() => client.wait(id));
      expect((await start('good', [image(JPEG), document(pdf(2))])).status).toBe('answered');
      expect([sent(model.requests[0]), world.chunks.size]).toEqual([[JPEG, pdf(2)].map(digest), 2]);
      expect((await start('bad', [image(Buffer.from('no'))])).message).toMatch(/not a PNG/);
      expect((await start('big', [image(png({ bytes: MB }))])).message).toMatch(/through AgentClient/);
      expect(model.requests).toHaveLength(1);
    }));

  test('testAgent takes blocks', async () => {
    const { messages } = await testAgent(anAgent(), { task: [document(pdf(1))], script: ['Seen.'] });
    expect(filesIn(messages)).toEqual([digest(pdf(1))]);
  });

  test('files survive a killed worker, rollovers, a summary and a resume', () => {
    const script = inOrder([...[1, 2, 3, 4, 5].map((n) => call('read', { n })), 'Done.']);
    const tools = { read: tool(({ n }) => `${n} `.repeat(8000)) };
    const context = { rolloverEvents: 20, compactAtTokens: 10_000 };
    return serving({ script, tools, context }, async ({ client, agent, world, worker, model, addWorker }) => {
      await client.run(agent, [image(JPEG), document(pdf(1))], { id: 'job', limits: { turns: 4 } });
      worker.crash();
      addWorker();
      await client.resume('job', { limits: { turns: 10 } });
      expect((await client.wait('job')).status).toBe('answered');
      expect(world.executions.some(({ status }) => status === 'CONTINUED_AS_NEW')).toBe(true);
      expect(model.requests.some(({ body }) => asksForSummary(body))).toBe(true);
      for (const request of model.requests) expect(sent(request)).toEqual([JPEG, pdf(1)].map(digest));
    });
  });
});

describe('in a result', () => {
  test('bytes, blocks and MCP resources all arrive', async () => {
    const resource = { type: 'resource', resource: { uri: 'file:///a', blob: pdf(3).toString('base64') } };
    const values = [
      PHOTO,
      [text('Two.'), document(pdf(2))],
      contentOf({ content: [resource] }),
      ['Bare.', JPEG],
    ];
    const { requests, world } = await run({
      script: [{ calls: values.map((_, n) => ({ name: 'get', input: { n } })) }, 'Done.'],
      tools: { get: tool(({ n }) => values[n]) },
    });
    expect(sent(requests[1])).toEqual([PHOTO, pdf(2), pdf(3), JPEG].map(digest));
    expect(resultsIn(requests[1]).map((result) => result.split('\n', 2).join())).toEqual([
      'ok,(image)',
      'ok,Two.',
      'ok,(document)',
      'ok,Bare.',
    ]);
    expect(world.executions[0].size.bytes).toBeLessThan(50_000);
  });

  test.each(['read', 'idempotent', 'write', 'once'])(
    'a %s tool that attaches too much ran, and only once',
    async (effect) => {
      const make = tool(() => [text('Invoice 7 is sent.'), document(largePdf(6 * MB))], { effect });
      const { requests } = await run({
        script: [call('make'), ...(effect === 'once' ? [call('make')] : []), 'Done.'],
        tools: { make },
        retries: { validation: 2 },
      });
      expect(resultsIn(requests[1])[0]).toMatch(
        /^error.*The tool ran.*5 MB.*Invoice 7 is sent.*do not repeat it/s,
      );
      expect(make.runs).toHaveLength(1);
    },
  );

  test('a file that Temporal cannot store is an error that says the tool ran', () => {
    const tools = { make: tool(() => SMALL, { effect: 'write' }) };
    return serving({ script: [call('make'), 'Done.'], tools }, async ({ client, agent, world, model }) => {
      world.store.putChunk = () => Promise.reject(new Error('down'));
      await client.run(agent, 'Go.');
      expect(resultsIn(model.requests[1])[0]).toMatch(/^error.*The tool ran.*could not store/s);
    });
  });

  test('a PDF that the API refuses becomes an error, and the run goes on', () =>
    serving(
      { script: [call('get'), 'Done.'], tools: { get: tool(() => BROKEN_PDF) }, softLimit: true },
      async ({ client, agent, model }) => {
        expect((await client.run(agent, 'Go.')).status).toBe('answered');
        expect(takeRejections(model)).toEqual(['The PDF specified was not valid.']);
        expect(resultsIn(model.requests.at(-1))[0]).toMatch(/^error.*The tool ran.*not valid/s);
      },
    ));

  test('so does one that does not fit even a fresh context', async () => {
    const { report, requests } = await run({
      script: inOrder([call('get'), 'Done.']),
      tools: { get: tool(() => pdf(30)) },
      mock: { contextTokens: 50_000 },
    });
    expect(report.status).toBe('answered');
    expect(JSON.stringify(requests.at(-1).body.messages.at(-1))).toMatch(/error: The tool ran.*does not fit/);
  });

  test.each([
    ['bytes', 7, (n) => png({ seed: n, bytes: 5 * MB })],
    ['large images', 24, (n) => png({ width: 2500, height: n + 1 })],
    ['pages', 4, (n) => pdf(40, `File ${n}`)],
  ])('old %s make way, and the model sees every file', async (_, count, make) => {
    const files = Array.from({ length: count }, (_, n) => make(n));
    const play = inOrder([...files.map((_, n) => call('get', { n })), 'Done.']);
    const seen = new Set();
    const script = (cue) => (
      filesIn(cue.request.messages.slice(-1)).forEach((one) => seen.add(one)),
      play(cue)
    );
    const { report, steps } = await run({
      script,
      tools: { get: tool(({ n }) => files[n]) },
      mock: { keepBodies: false },
      limits: { usd: 20 },
      context: { compactAtTokens: 900_000 },
    });
    expect([report.status, [...seen]]).toEqual(['answered', files.map(digest)]);
    expect(steps.filter(({ message }) => message === 'compacted the context')).toHaveLength(1);
  });

  test('a run of rulebook 1 keeps its images in the history, and its notes', async () => {
    const later = RULEBOOKS.splice(1);
    const values = [SMALL, pdf(1)];
    const { requests, world } = await run({
      script: [{ calls: values.map((_, n) => ({ name: 'get', input: { n } })) }, 'Done.'],
      tools: { get: tool(({ n }) => values[n]) },
    }).finally(() => RULEBOOKS.push(...later));
    expect([sent(requests[1]), world.chunks.size]).toEqual([[digest(SMALL)], 0]);
    expect(resultsIn(requests[1])[1]).toMatch(/^ok.*left out: it is not a PNG, JPEG, GIF or WebP image\./s);
  });
});
