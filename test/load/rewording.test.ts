// Sentences are for people and models. With every one of them changed, the runner does exactly the same.
const SEEDS = Array.from({ length: 5 }, (_, n) => `reworded.${n}`);

/** The scripted model has to understand these, as a real one would in any words. */
const FOR_THE_SCRIPT = 'Write that summary now|is repeated below|call was withdrawn|changed the arguments';

/** Keeps the length, which a reservation goes by. */
const garbled = (text) =>
  text.replace(new RegExp(`${FOR_THE_SCRIPT}|[a-yA-Y]`, 'g'), (found) =>
    found.length > 1 ? found : String.fromCharCode(found.charCodeAt(0) + 1),
  );

function reworded(wording) {
  if (typeof wording === 'number') return wording;
  if (typeof wording === 'string') return garbled(wording);
  if (typeof wording === 'function') return (...facts) => reworded(wording(...facts));
  return Object.fromEntries(Object.entries(wording).map(([name, each]) => [name, reworded(each)]));
}

/** A fresh copy of the runner. The sentences are changed before anything else has loaded them. */
async function runner({ reword }) {
  jest.resetModules();
  const { SENTENCES } = await import('../../src/core/run/facts');
  const { VERSION_1 } = await import('../../src/core/rulebook/version-1');
  const { PEOPLE } = await import('../../src/core/rulebook/people');
  if (reword) {
    Object.assign(SENTENCES, reworded(SENTENCES));
    Object.assign(VERSION_1.says, reworded(VERSION_1.says));
    Object.assign(PEOPLE, reworded(PEOPLE));
  }
  return {
    ...(await import('../simulation/episode')),
    ...(await import('../support/chatting')),
    ...(await import('../support/in-process')),
    ...(await import('../support/jobs')),
  };
}

/** Gives what `work` finds with the usual words, once it has found the same with others. */
async function inOtherWords(work) {
  const usual = await work(await runner({ reword: false }));
  const other = await work(await runner({ reword: true }));
  expect(other.facts).toEqual(usual.facts);
  expect(other.words).not.toEqual(usual.words);
  return usual.facts;
}

const factsOf = ({ status, reason, fact, turns, spend, diagnosis }) => [
  status,
  reason,
  fact.code,
  turns,
  spend.usd,
  diagnosis?.cause,
];

test('the simulation has no breach, and the same faults, effects and bills', async () => {
  const episodes = await inOtherWords(async ({ Episode }) => {
    const played = [];
    for (const seed of SEEDS) played.push(await new Episode(seed).play());
    const facts = played.map(({ breaches, faults, api, runs }) => ({
      breaches: [...breaches],
      faults,
      bill: api.billedUsd,
      effects: runs.map(({ effects }) => [...effects.keys()]),
    }));
    return { facts, words: played.map(({ trace }) => trace) };
  });
  expect(episodes.flatMap(({ breaches }) => breaches)).toEqual([]);
  expect(episodes.reduce((sum, { faults }) => sum + faults, 0)).toBeGreaterThan(50);
});

test('a job stops for the same cause when its pool, or its own money, runs short', async () => {
  const [onPool, alone] = await inOtherWords(({ serving, itemsOf, refunding, tool }) =>
    serving(
      { script: refunding({ outputTokens: 1000 }), tools: { refund: tool() } },
      async ({ client, agent }) => {
        await client.setPool('team', { usd: 0.2 });
        const jobs = [
          await client.map(agent, itemsOf(20), {
            id: 'pooled',
            limits: { usd: 5 },
            pool: 'team',
            concurrency: 1,
          }),
          await client.map(agent, itemsOf(20), { id: 'alone', limits: { usd: 0.2 }, concurrency: 1 }),
        ];
        const reports = jobs.map(({ report, items }) => [report, ...items.map(({ report }) => report)]);
        return {
          facts: reports.map((each) => each.map(factsOf)),
          words: reports.flat().map(({ message }) => message),
        };
      },
    ),
  );
  expect([onPool[0][2], onPool.at(-1)[2]]).toEqual(['job-halted', 'item-after-budget-stop']);
  expect([alone[0][2], alone.at(-1)[2]]).toEqual(['job-out-of-money', 'item-unpaid']);
});

test('a page gets the same statuses, and the same states of its calls', async () => {
  const facts = await inOtherWords(({ chatting, call, refund, said, states }) =>
    chatting(
      { script: [call('refund'), { text: 'Done.', outputTokens: 8000 }], tools: { refund: refund() } },
      async (rig) => {
        const chat = rig.open();
        await chat.sendMessage({ text: 'Refund.' });
        await rig.client.deny('c1');
        const { message } = await rig.client.wait('c1');
        const stranger = await rig.client
          .send(rig.agent, 'c1', 'Hi.', { vars: { user: 'bob' } })
          .catch(({ code }) => code);
        const statuses = [];
        for (let n = 0; n < 6; n++) {
          await rig.client
            .send(rig.agent, 'c1', 'Hi.', { messageId: `small-${n}`, limits: { usd: 0.01 } })
            .catch(() => {});
          // An open conversation would refuse in the stream, after the status.
          await rig.client.cancel('c1');
          await rig.sleep(1000);
          const response = await rig.post({ messages: [said(`m${n}`, 'x'.repeat(250_000))] });
          statuses.push(response.status);
          await response.text();
        }
        return { facts: { stranger, statuses, states: states((await rig.stored())[1]) }, words: message };
      },
    ),
  );
  expect(facts).toEqual({
    stranger: 'other-vars',
    statuses: expect.arrayContaining([200, 429]),
    states: ['output-denied'],
  });
});
