// The harness fails any run in which a request is invalid, as by holding too many images or bytes.
import { DAY, inOrder, linked, PHOTO, sent, takeRejections } from '../support/attaching';
import { BROKEN_PDF, digest, document, filesIn, image, JPEG, MB, pdf, png, text } from '../support/files';
import { asksForSummary, call, serving, tool } from '../support/in-process';

describe('in a conversation', () => {
  const ask = (block, words = 'Look.') => [text(words), block];

  test('old photos never stop it, and each is seen with its own message', () => {
    const photos = [0, 1, 2, 3, 4, 5].map((seed) => png({ seed, bytes: 5 * MB }));
    const script = ({ request }) =>
      asksForSummary(request) ? 'A summary.' : filesIn(request.messages).join();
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
      expect(model.requests.some(({ body }) => asksForSummary(body))).toBe(true);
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
