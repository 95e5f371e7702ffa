// The harness fails any run in which a request is invalid, as by holding too many images or bytes.
import { buildActivities } from '../../activities';
import { contentOf } from '../../activities/mcp/content';
import { compileAgents } from '../../src/agent/compile-agent';
import { UsageError } from '../../src/core/errors';
import { agentQueue } from '../../src/core/ids';
import { RULEBOOKS } from '../../src/core/rulebook';
import { testAgent } from '../../src/testing';
import { inProcessClient } from '../../src/testing/in-process/model-client';
import { BROKEN_PDF, digest, document, filesIn, image, JPEG, MB, pdf, png, text } from '../support/files';
import { anAgent, call, resultsIn, run, serving, tool } from '../support/in-process';

const DAY = 86_400_000;
const PHOTO = png({ width: 2280, height: 2280, bytes: 5 * MB });
const SMALL = png();
const linked = { type: 'document', source: { type: 'url', url: 'https://example.com/a.pdf' } };

const sent = ({ body }) => filesIn(body.messages);
const isSummary = ({ messages }) => JSON.stringify(messages.at(-1)).includes('Write that summary now');

/** Plays the replies in order, and gives a summary whenever one is asked for. */
function inOrder(replies) {
  let next = 0;
  return ({ request }) => (isSummary(request) ? 'A summary.' : replies[Math.min(next++, replies.length - 1)]);
}

/** Takes the API's refusals out of the log, where they would fail the test. */
const takeRejections = (model) =>
  model.requests.flatMap((request) => {
    const { rejected } = request;
    delete request.rejected;
    return rejected ?? [];
  });

/** Serves an agent with a client of the scripted model that `change` has altered. */
const withClient = (change, options, work) =>
  serving(options, (rig) => {
    const client = inProcessClient(rig.model, rig.world.clock);
    change(client);
    rig.worker.crash();
    rig.world.addWorker(buildActivities(compileAgents([rig.agent]), { client }), [
      agentQueue(rig.agent.name),
    ]);
    return work(rig);
  });
const cannotCount = (anthropic) => delete anthropic.messages.countTokens;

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
        [[image(png({ bytes: 5 * MB + 1 }))], /block 1 of the task.*5 MB, and this takes 5.01 MB/],
        [[image(Buffer.alloc(30 * MB))], /this takes 30 MB/],
        [[image(PHOTO), image(png({ bytes: 3 * MB + 1 }))], /block 2.*8 MB in all/],
        [[text('Hi.'), document(Buffer.from('a,b'))], /block 2.*not a PNG/],
        [[image(png({ width: 8001, height: 1 }))], /8000 px/],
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
      expect(model.requests.some(({ body }) => isSummary(body))).toBe(true);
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
      const make = tool(() => [text('Invoice 7 is sent.'), image(png({ bytes: 6 * MB }))], { effect });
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

test("an image over a cloud's limit fails clearly, with nothing sent", () =>
  withClient(
    (anthropic) => (anthropic.awsRegion = 'us-east-1'),
    { script: ['Seen.'] },
    async ({ client, agent, model }) => {
      const { message, spend } = await client.run(agent, [image(PHOTO)]);
      expect([message, spend.usd, model.requests]).toEqual([
        expect.stringMatching(/3.75 MB that bedrock/),
        0,
        [],
      ]);
    },
  ));

describe('in a conversation', () => {
  const ask = (block, words = 'Look.') => [text(words), block];

  test('old photos never stop it, and each is seen with its own message', () => {
    const photos = [0, 1, 2, 3, 4, 5].map((seed) => png({ seed, bytes: 5 * MB }));
    const script = ({ request }) => (isSummary(request) ? 'A summary.' : filesIn(request.messages).join());
    return serving({ script, mock: { keepBodies: false } }, async ({ client, agent }) => {
      const seen = [];
      for (const photo of photos) seen.push((await client.send(agent, 'chat', ask(image(photo)))).text);
      const upTo = (from, to) => photos.slice(from, to).map(digest).join();
      expect(seen).toEqual([upTo(0, 1), upTo(0, 2), upTo(0, 3), upTo(0, 4), upTo(4, 5), upTo(4, 6)]);
    });
  });

  test("a summary in the first reply keeps that message's files, once", () => {
    const script = inOrder([call('read'), call('read', { n: 2 }), 'Done.']);
    const options = { script, tools: { read: tool(({ n }) => (n ? 'short' : 'word '.repeat(5000))) } };
    return serving({ ...options, context: { compactAtTokens: 5000 } }, async ({ client, agent, model }) => {
      await client.send(agent, 'chat', ask(image(JPEG)));
      expect(model.requests.some(({ body }) => isSummary(body))).toBe(true);
      expect(sent(model.requests.at(-1))).toEqual([digest(JPEG)]);
    });
  });

  test('a message that is sent twice at once is stored and billed once, and a reference is refused', () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, model, world }) => {
      await Promise.all([1, 2].map(() => client.send(agent, 'chat', ask(image(PHOTO)), { messageId: 'm' })));
      expect([model.requests.length, world.chunks.size]).toEqual([1, 4]);
      await expect(client.send(agent, 'other', world.executions[0].launch.input.task)).rejects.toThrow(
        /refers to/,
      );
    }));

  describe.each(['first', 'later'])('as the %s message', (place) => {
    test.each([
      ['the API refuses', BROKEN_PDF, { softLimit: true }, 'validation'],
      ['cannot be counted', BROKEN_PDF, {}, 'validation'],
      ['has too many pages', pdf(101), { limits: { usd: 9 } }, 'context'],
      ['is too large for the context', pdf(30), { mock: { contextTokens: 50_000 } }, 'context'],
      ['is too dear', pdf(90), { limits: { usd: 0.5 } }, 'budget'],
    ])('a PDF that %s does not poison the next', (_, file, options, reason) =>
      serving({ script: inOrder(['Fine.']), ...options }, async ({ client, agent, model }) => {
        if (place === 'later') await client.send(agent, 'chat', 'Hello.');
        expect((await client.send(agent, 'chat', ask(document(file)))).reason).toBe(reason);
        takeRejections(model);
        expect((await client.send(agent, 'chat', ask(image(JPEG), 'This?'))).status).toBe('answered');
        expect(sent(model.requests.at(-1))).toEqual([digest(JPEG)]);
        expect(JSON.stringify(model.requests.at(-1).body)).toContain('An attachment was left out');
      }),
    );
  });

  test('nor does the task of a run that a message opens again', () =>
    serving({ script: ['Fine.'] }, async ({ client, agent }) => {
      expect((await client.run(agent, ask(document(BROKEN_PDF)), { id: 'job' })).status).toBe('failed');
      expect((await client.send(agent, 'job', 'Never mind.')).status).toBe('answered');
    }));

  test('a message that raises the budget keeps the PDF that was too dear', () =>
    serving({ script: ['Fine.'], limits: { usd: 0.5 } }, async ({ client, agent, model }) => {
      await client.send(agent, 'chat', ask(document(pdf(90))));
      await client.send(agent, 'chat', 'Go on.', { limits: { usd: 5 } });
      expect(model.requests.map(sent)).toEqual([[digest(pdf(90))]]);
    }));

  test('an old link that has died is summarised away', () => {
    let isDead = false;
    const script = ({ request }) =>
      isDead && JSON.stringify(request).includes('example.com')
        ? { error: { status: 400, message: 'Unable to download the file.' } }
        : 'Fine.';
    return serving({ script }, async ({ client, agent }) => {
      await client.send(agent, 'chat', ask({ ...linked, type: 'image' }));
      isDead = true;
      expect((await client.send(agent, 'chat', 'And now?')).status).toBe('answered');
    });
  });

  test('a file outlasts a long idle, the sweep and a new worker', () =>
    serving({ script: ['Fine.'] }, async ({ client, agent, model, worker, addWorker, sleep }) => {
      await client.send(agent, 'chat', ask(image(JPEG)));
      await sleep(100 * DAY);
      worker.crash();
      addWorker();
      await client.run(agent, 'Another run sets off the sweep.');
      await client.send(agent, 'chat', 'And now?');
      expect(sent(model.requests.at(-1))).toEqual([digest(JPEG)]);
    }));
});

describe('how long a file stays', () => {
  test('it goes once retention has deleted its run, and not before', () =>
    serving({ script: ['Seen.'] }, async ({ client, agent, world, sleep, until }) => {
      for (const id of ['deleted', 'kept']) await client.run(agent, [image(SMALL)], { id });
      await sleep(31 * DAY);
      world.executions.shift();
      await client.run(agent, 'Another run sets off the sweep.');
      await until(() => world.chunks.size < 2);
      expect([...world.chunks.values()].map(({ run }) => run)).toEqual(['kept']);
    }));

  test.each([
    [
      "a task's",
      [image(SMALL)],
      { status: 'failed', message: expect.stringMatching(/no longer in Temporal/) },
    ],
    ["an old result's", 'Go.', { status: 'answered' }],
  ])('%s that is gone gives a clear outcome', (_, task, outcome) => {
    const options = { script: inOrder([call('get'), 'Done.']), tools: { get: tool(() => JPEG) } };
    return serving(options, async ({ client, agent, world, worker, addWorker }) => {
      await client.run(agent, task, { id: 'job' });
      world.chunks.clear();
      worker.crash();
      addWorker();
      expect(JSON.stringify((await client.export('job')).messages)).toContain('no longer has');
      await client.resume('job', { message: 'And now?' });
      expect(await client.wait('job')).toMatchObject(outcome);
    });
  });
});
