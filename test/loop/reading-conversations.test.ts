import { resumeEach, selectToResume } from '../../src/client/resume-all';
import { messagesOf } from '../../src/http/messages';
import { echo, saidIn } from '../support/chat';
import { document, image, pdf, png, text } from '../support/files';
import { call, serving, tool } from '../support/in-process';

const ids = (runs) => runs.map(({ id }) => id);

test('idle conversations are listed once, after the runs at work and before those that have ended', () => {
  const script = (cue) => (saidIn(cue.request).at(-1) === 'pay' ? call('pay') : echo(cue));
  return serving(
    { script, tools: { pay: tool(undefined, { approval: true }) } },
    async ({ agent, client }) => {
      await client.send(agent, 'waiting', 'pay');
      await client.send(agent, 'reopened', 'one');
      await client.cancel('reopened');
      await client.send(agent, 'idle', [image(png()), text('one')]);
      await client.send(agent, 'reopened', 'two');
      await client.run(agent, 'one', { id: 'ended' });

      expect(ids(await client.list())).toEqual(['waiting', 'reopened', 'idle', 'ended']);
      expect(ids(await client.list({ limit: 1 }))).toEqual(['waiting']);
      expect(ids(await client.list({ status: 'answered' }))).toEqual(['reopened', 'idle', 'ended']);
      expect(ids(await client.list({ status: 'waiting' }))).toEqual(['waiting']);
      expect(await client.list({ status: 'cancelled' })).toEqual([]);
    },
  );
});

test('resume --all goes on with a failed conversation, and leaves an idle one alone', () => {
  const script = (cue) => (cue.call === 2 ? { error: { status: 401 } } : 'Done.');
  return serving({ script }, async ({ agent, client, world }) => {
    await client.send(agent, 'idle', 'one');
    expect((await client.send(agent, 'failed', 'one')).status).toBe('failed');
    const outcomes = [];
    for await (const { run, why } of resumeEach(world.store, await selectToResume(world.store, {}), {}))
      outcomes.push([run.id, why]);
    expect(outcomes).toEqual([['failed', undefined]]);
    expect(await client.wait('failed')).toMatchObject({ status: 'answered', text: 'Done.' });
  });
});

test('a message that was terminated before its reply began stays on the page', () =>
  serving({ script: ['Hello.'] }, async ({ client, agent, world, worker }) => {
    const { implementations } = worker.activities;
    const { countTokens } = implementations;
    implementations.countTokens = async (...given) => {
      implementations.countTokens = countTokens;
      await world.terminate('c');
      return countTokens(...given);
    };
    await client.send(agent, 'c', [text('One.'), document(pdf(1))]);
    await client.send(agent, 'c', 'Two.');

    const page = await messagesOf(world.store, 'c', {});
    const said = page.map(({ parts }) => parts.find(({ type }) => type === 'text')?.text);
    expect(said).toEqual(['One.', 'Two.', 'Hello.']);
  }));
