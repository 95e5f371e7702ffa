import { call, resultsIn, serving, tool } from '../support/in-process';

/** Makes Temporal lose the worker's first attempt of one kind, though the worker goes on and is back in 9 s. */
function stallIn(name, when, { worker, world }) {
  const { implementations } = worker.activities;
  const activity = implementations[name];
  implementations[name] = async (...args) => {
    implementations[name] = activity;
    const outcome = when === 'after' && (await activity(...args));
    worker.freeze(60_000);
    world.clock.after(9000, () => world.addWorker(worker.activities, worker.queues));
    return outcome || world.clock.sleepHeld(8500).then(() => activity(...args));
  };
}

test('a reply that Temporal lost is used and paid for once, and any worker can go on from it', () =>
  serving(
    { script: [call('look', {}, { thinking: 'so' }), 'Done.'], tools: { look: tool() } },
    async (given) => {
      const { agent, client, model } = given;
      stallIn('callModel', 'after', given);
      const report = await client.run(agent, 'Go.');
      expect(report).toMatchObject({ turns: 2, spend: { usd: model.billedUsd, unconfirmedUsd: 0 } });
      expect(model.requests).toHaveLength(2);
      expect((await client.export(report.id)).messages.slice(0, 3)).toEqual(model.requests[1].body.messages);
      const texts = [];
      for await (const { text } of client.watch(report.id)) if (text) texts.push(text.turn);
      expect(texts).toEqual([1, 2]);
    },
  ));

test.each(['after', 'before'])('a write that is lost %s it runs happens once, and is not doubted', (when) => {
  const send = tool(() => 'sent', { effect: 'write' });
  return serving({ script: [call('send'), 'Done.'], tools: { send } }, async (given) => {
    stallIn('runTool', when, given);
    await given.client.run(given.agent, 'Go.');
    expect([send.runs.length, resultsIn(given.model.requests[1])]).toEqual([1, ['ok\nsent']]);
  });
});

describe('a tool that kills its worker', () => {
  function play(script, options, check) {
    const deaths = [];
    let die;
    const tools = { bomb: tool(() => die(), options), wait: tool(undefined, options) };
    return serving({ script, tools }, async ({ agent, client, model, world, worker, addWorker }) => {
      const prepare = (next) => {
        const { runTool } = next.activities.implementations;
        // A slow neighbour, on virtual time.
        next.activities.implementations.runTool = (input, host) =>
          runTool(input, {
            ...host,
            stillWanted: () => world.clock.sleepHeld(input.call.name === 'wait' ? 3000 : 1000),
          });
        die = () => {
          deaths.push(next.crash());
          world.clock.after(1000, () => prepare(addWorker()));
        };
      };
      prepare(worker);
      await check({ agent, client, model, deaths });
    });
  }

  test('is named after its second death, and that call does not run again', () =>
    play([call('bomb'), call('bomb'), 'Gave up.'], {}, async ({ agent, client, model, deaths }) => {
      const report = await client.run(agent, 'Go.');
      expect([report.status, deaths.length]).toEqual(['answered', 2]);
      expect(report.lastWarning).toMatch(/died 2 times while it ran this call of bomb/);
      expect(model.requests.slice(1).map((request) => resultsIn(request)[0])).toEqual([
        expect.stringMatching(/^error: worker_lost\n.*died 2 times/),
        expect.stringMatching(/Not run: .*died 2 times/),
      ]);
    }));

  test("leaves its neighbours their retries, and their calls' good name", () => {
    const script = ({ request: { messages }, turn }) =>
      turn > 1
        ? 'Done.'
        : messages[0].content === 'think'
          ? { text: 'Done.', delayMs: 20_000 }
          : call(messages[0].content);
    return play(script, { effect: 'idempotent' }, async ({ agent, client, model, deaths }) => {
      const tasks = ['bomb', 'think'];
      const reports = await Promise.all(tasks.map((task) => client.run(agent, task)));
      expect([deaths.length, ...reports.map(({ status }) => status)]).toEqual([2, 'answered', 'answered']);
      expect(reports[1].lastWarning).toBeUndefined();
      expect(reports[1].spend.usd).toBeGreaterThan(model.billedUsd);
    });
  });

  test('does not take the blame along to a call that ran beside it', () => {
    const script = ({ request, turn }) => (turn > 1 ? 'Done.' : call(request.messages[0].content));
    const idempotent = { effect: 'idempotent' };
    return play(script, idempotent, async ({ agent, client, deaths }) => {
      const [bomb, wait] = await Promise.all(['bomb', 'wait'].map((task) => client.run(agent, task)));
      expect([deaths.length, bomb.lastWarning, wait.lastWarning]).toEqual([
        2,
        expect.stringContaining('bomb'),
        undefined,
      ]);
    });
  });
});
