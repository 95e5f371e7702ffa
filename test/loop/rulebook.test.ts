import { DEFAULT_LOOP_RULES, RESULT_RULES } from '../../src/core/guard/rules';
import { RULEBOOKS } from '../../src/core/rulebook';
import { completeRules } from '../../src/core/run/rules';
import { call, resultsIn, serving, tool } from '../support/in-process';

/** What a later release might bring: a guard rule that stops on any two results, and other words for a refusal. */
function nextRelease() {
  const latest = RULEBOOKS.at(-1);
  const alarms = { ...latest.says.alarms, impatient: { message: () => 'too slow', advice: 'Hurry.' } };
  RULEBOOKS.push({ ...latest, says: { ...latest.says, alarms, notRun: (why) => `Refused: ${why}` } });
  RESULT_RULES.impatient = { count: ({ all = 0 }) => ({ counts: { all: all + 1 }, raised: 'all' }) };
  return () => {
    RULEBOOKS.pop();
    delete RESULT_RULES.impatient;
  };
}

test('a run that began before a new rule and a reworded message keeps its course, and a new run has both', () => {
  const script = ({ turn }) => (turn === 1 ? call('send') : call('look'));
  const tools = { look: tool(), send: tool(undefined, { approval: true }) };
  return serving(
    { script, tools, context: { rolloverEvents: 20 } },
    async ({ agent, client, model, worker, addWorker, until }) => {
      const ended = async (id) => {
        await until(async () => (await client.show(id)).pendingApprovals);
        await client.deny(id);
        return { ...(await client.wait(id)), last: resultsIn(model.requests.at(-1))[0] };
      };
      const old = await client.submit(agent, 'Go.');
      await until(async () => (await client.show(old)).pendingApprovals);

      const undo = nextRelease();
      try {
        worker.crash();
        const { activities } = addWorker();
        const { freezeAgent } = activities.implementations;
        activities.implementations.freezeAgent = async (...args) => {
          const frozen = await freezeAgent(...args);
          return { ...frozen, rules: { ...frozen.rules, loop: { ...frozen.rules.loop, impatient: 2 } } };
        };
        expect(await ended(old)).toMatchObject({
          message: 'look repeated 4 times after a warning',
          turns: 5,
          last: expect.stringContaining('Not run: look repeated 3 times'),
        });
        expect(await ended(await client.submit(agent, 'Go.'))).toMatchObject({
          message: 'too slow after a warning',
          turns: 2,
          last: expect.stringContaining('Refused: a person denied'),
        });
      } finally {
        undo();
      }
    },
  );
});

test('rules that were stored without a version are of version 1', () => {
  const stored = { limits: { turns: 3 }, timeouts: {}, context: {}, loop: DEFAULT_LOOP_RULES };
  expect(completeRules(stored)).toMatchObject({ version: 1, limits: { turns: 3 } });
});
