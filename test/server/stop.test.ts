import { textOf } from '../../src/core/transcript/messages';
import { client, sharing, temporal, until } from '../support/harness';

const STORY = 'Twenty-four characters. '.repeat(25);

test('a watcher asks for the text, a stop keeps it, and the bill follows when the stream ends', () =>
  sharing({ script: [{ text: STORY, chunkMs: 200 }, 'Yes.'] }, async ({ agent, model }) => {
    const id = `${agent.name}-chat`;
    const reply = client.send(agent, id, 'Go.');
    await until(() => model.requests.length);
    const memo = async () => (await temporal.workflow.getHandle(id).describe()).memo;
    expect((await memo()).watched).toBeUndefined();
    for await (const event of client.watch(id)) if (event.text?.text) break;
    await until(async () => (await memo()).watched);

    expect(await client.stop(id, { by: 'ann' })).toBe(true);
    const { reason, text } = await reply;
    expect([reason, text !== '' && STORY.startsWith(text)]).toEqual(['interrupted', true]);
    await client.send(agent, id, 'Still there?');
    expect(textOf(model.requests[1].body.messages[1].content)).toBe(text);
    await until(async () => (await client.show(id)).spend.unconfirmedUsd === 0);
    expect((await client.show(id)).spend.usd).toBe(model.billedUsd);
  }));
