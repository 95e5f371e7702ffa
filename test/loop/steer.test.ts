import { randomUUID } from 'node:crypto';
import { call, endless, serving, tool } from '../support/in-process';

const said = ({ body }) => JSON.stringify(body.messages);

test('no steer is lost or doubled, across rollovers', () => {
  let finish = false;
  const script = (cue) => (finish ? 'Done.' : endless('work', { thinking: 'so', delayMs: 70 })(cue));
  return serving(
    { script, tools: { work: tool() }, limits: { turns: 500, usd: 9 }, context: { rolloverEvents: 20 } },
    async ({ agent, model, client, sleep }) => {
      const id = await client.submit(agent, 'Go.');
      const notes = Array.from({ length: 30 }, (_, n) => `note-${n}.`);
      for (const note of notes) await sleep(100).then(() => client.steer(id, note));
      finish = true;
      await client.wait(id);
      expect(said(model.requests.at(-1)).match(/note-\d+\./g)).toEqual(notes);
      await expect(client.steer(id, 'Too late.')).rejects.toThrow('has ended');
    },
  );
});

test('a steer that comes as the model answers gets a reply, and resets the guard', () => {
  let id;
  const script = async ({ call: n }, { client }) => {
    if (n === 3 || n === 6) await client.steer(id, 'Once more.');
    return n <= 5 ? call('work') : `Answer ${n}.`;
  };
  return serving({ script, tools: { work: tool() } }, async ({ agent, client }) => {
    id = randomUUID();
    expect(await client.run(agent, 'Go.', { id })).toMatchObject({ text: 'Answer 7.', toolCalls: 4 });
  });
});

test('a terminated run resumes with the steers that it had not read, and only those', () => {
  const id = randomUUID();
  const script = async ({ call: n }, { client, world }) => {
    if (n <= 2) await client.steer(id, `note-${n}.`);
    if (n === 2) await world.terminate(id);
    return n === 1 ? call('work') : 'Done.';
  };
  return serving({ script, tools: { work: tool() } }, async ({ agent, model, client }) => {
    await client.run(agent, 'Go.', { id });
    await client.resume(id);
    await client.wait(id);
    expect(said(model.requests[2]).match(/note-\d\./g)).toEqual(['note-1.', 'note-2.']);
  });
});
