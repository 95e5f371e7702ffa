import { randomUUID } from 'node:crypto';
import { loopfuse, project, withModel } from '../support/cli';
import { call, client, resultsIn, serving } from '../support/harness';
import { isSummary, look, LONG_RUN, longScript, sentOf } from '../support/long-run';
import { slowTest } from '../support/slow';

slowTest('every turn is exported as it was sent, across a compaction, a rollover and a resume', () =>
  serving({ ...LONG_RUN, script: longScript, tools: { look: look() } }, async ({ agent, model }) => {
    const { id } = await client.run(agent, 'Look.');
    await client.resume(id, { limits: { turns: 50 } });
    const { turns } = await client.wait(id);
    const asked = model.requests.filter((request) => !isSummary(request));
    expect([asked.length, model.requests.length > turns]).toEqual([turns, true]);
    for (const [at, { body }] of asked.entries())
      expect(sentOf(await client.export(id, { turn: at + 1 }))).toEqual(sentOf(body));
  }),
);

const agentWith = (instructions) => `const { appendFileSync } = require('node:fs');
  const input = require('zod').z.looseObject({});
  function lookUp() { throw new Error('Refused ' + process.env.ANTHROPIC_API_KEY); }
  module.exports = { name: 'desk', model: 'claude-sonnet-5-6', instructions: '${instructions}', tools: {
    look: { description: 'Looks.', input, effect: 'read', run: lookUp },
    refund: { description: 'Refunds.', input, effect: 'once', run: () => appendFileSync('refunds', 'x') } } };`;

test('a run is read call by call, and its fork under a mended agent makes no second refund', () => {
  const replies = [{ thinking: 'Hm.', ...call('look', { order: 'A-1' }) }, call('refund'), 'Done.'];
  return withModel({ script: ({ turn }) => replies[turn - 1] }, async (model) => {
    const cwd = project({ 'old.js': agentWith('Old.'), 'new.js': agentWith('New.') });
    const [id, cli] = [randomUUID(), (...args) => loopfuse(args, { model, cwd })];
    await cli('run', 'Refund.', '--agent', 'old.js', '--id', id);
    const fork = (await cli('fork', id, '--turn', '2', '--agent', 'new.js', '--json')).json;
    expect(fork).toMatchObject({ status: 'answered', toolCalls: 0, forkOf: { id, turn: 2 } });
    expect(model.requests.map(({ body }) => JSON.stringify(body.system).includes('New.'))).toEqual(
      [0, 0, 0, 1, 1].map(Boolean),
    );
    expect(resultsIn(model.requests[4])).toEqual([expect.stringContaining('not carried out again')]);

    const [logs, shown] = await Promise.all([cli('logs', id, '-v'), cli('show', id)]);
    expect(logs.stdout).toMatch(
      /look {"order":"A-1"}\s+error in \d+ ms\s+\| Refused \[redacted]\s+\|\s+at .*old\.js:3/,
    );
    expect(shown.stdout).toMatch(new RegExp(`${fork.id}\\s+2\\s+answered`));
  });
});
