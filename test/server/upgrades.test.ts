// What each release stored, opened by today's code. A failure here means that a change needs `patched()`.
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { version as todays } from '../../package.json';
import { audit } from '../../src/audit/audit';
import { turnsOf } from '../../src/audit/turns';
import { textOf } from '../../src/core/transcript/messages';
import { ask, PHOTO } from '../releases/kinds/talking';
import { saidIn } from '../support/chat';
import { digest, filesIn } from '../support/files';
import { anAgent, call, resultsIn, ROOT, serving, tool, until } from '../support/harness';
import { exportsOf, homeOf, kept, openServer, versions } from '../support/releases';
import { slowTest } from '../support/slow';

/** A recording may hold only some groups of kinds. */
const holding = (kind) => versions.filter((version) => exportsOf(version).some(({ id }) => id === kind));

async function expectClosedRunsUnchanged(client, exports) {
  for (const run of exports.filter(({ id }) => !id.startsWith('in-')))
    expect(await client.export(run.id)).toMatchObject(run);
}

const unmarked = (sent) =>
  sent && JSON.parse(JSON.stringify(sent, (key, value) => (key === 'cache_control' ? undefined : value)));

/** What a run had spent when it was recorded. A lost call whose stream had begun is charged less than it reserved. */
function carriedBy({ spend: before }, { spend: after }) {
  expect(after.unconfirmedUsd).toBeLessThanOrEqual(before.unconfirmedUsd);
  expect(after.unconfirmedUsd).toBeGreaterThanOrEqual(0.9 * before.unconfirmedUsd);
  return before.usd - before.unconfirmedUsd + after.unconfirmedUsd;
}

/** Requests only append, so each turn of a run that never began afresh begins its transcript. */
async function expectTurnsReadable(client, exports) {
  const whole = exports.filter(({ id }) => !['long', 'escalated', 'in-kept'].includes(id));
  for (const { id, system, tools, messages, report } of whole) {
    for (let turn = 1; turn <= report.turns; turn++) {
      const sent = await client.export(id, { turn });
      expect([textOf(sent.system ?? ''), unmarked(sent.tools)]).toEqual([textOf(system ?? ''), tools]);
      const isBeside = /^\[loopfuse\] The run/.test(sent.messages.at(-1).content);
      const own = unmarked(sent.messages).slice(0, isBeside ? -1 : undefined);
      expect([id, turn, own]).toEqual([id, turn, messages.slice(0, own.length)]);
    }
  }
  const { messages } = await client.export('long', { turn: 2 });
  expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
}

/** Its prices are twice those of the recordings. */
const OTHER_RULES = {
  instructions: 'Other.',
  prices: { input: 6, output: 30 },
  limits: { usd: 0.01, turns: 1 },
};
const RECORDED_PRICES = { prices: { input: 3, output: 15 } };

describe.each(versions)('release %s', (version) => {
  const exports = exportsOf(version);

  test('its histories replay', async () => {
    const histories = JSON.parse(kept(version, 'histories.json.gz'));
    const results = [];
    for await (const { workflowId, error } of Worker.runReplayHistories(
      { workflowBundle: { codePath: join(ROOT, 'dist/workflow-bundle.js') } },
      histories,
    )) {
      results.push([workflowId, error]);
    }
    expect(results).toEqual(histories.map(({ workflowId }) => [workflowId, undefined]));
  });

  test('its exports can be audited', () => {
    const loops = exports.filter((run) => audit(turnsOf(run)).stoppedAtTurn).map(({ id }) => id);
    expect(loops).toEqual(holding('loop').includes(version) ? ['loop'] : []);
  });
});

// One server serves all the tests of a recording. Each after the first has its own agent and its own runs.
describe.each(versions)('the database of release %s', (version) => {
  const exports = exportsOf(version);
  // Today's own release has little to show until the version is raised.
  const goOn = version === todays ? slowTest : test;
  const testIfItHolds = (kind, ...rest) => holding(kind).includes(version) && goOn(...rest);
  let address, temporal, client, close;
  beforeAll(async () => ({ address, temporal, client, close } = await openServer(homeOf(version))));
  afterAll(() => close?.());

  test('opens whole', () => expectClosedRunsUnchanged(client, exports));

  testIfItHolds('parent', 'its spend counts once, with subagents, resumes and rollovers', async () => {
    const spent = Object.fromEntries((await client.spend()).map(({ key, usd }) => [key, usd]));
    const reported = (id) => exports.find((run) => run.id === id).report.spend.usd;
    // A memo lacks a call that has only just begun. In these releases, so does that of a terminated run.
    const lags = /^0\.[12]\./.test(version);
    const plain = exports
      .filter(({ report }) => report.agent === 'plain')
      .map(({ id, report }) => {
        const isCutOff = id.startsWith('in-') || (lags && id === 'terminated');
        return report.spend.usd - (isCutOff ? report.spend.unconfirmedUsd : 0);
      });
    expect(spent.helper).toBeGreaterThan(0);
    expect(spent.plain + spent.helper).toBeCloseTo(
      plain.reduce((sum, usd) => sum + usd),
      7,
    );
    expect([spent.long, spent.lander]).toEqual([reported('long'), reported('budget')]);
  });

  testIfItHolds('in-approval', 'its inbox has every call that waits', async () => {
    const waiting = exports.flatMap(({ id, report: { pendingApprovals = [], pendingCalls = [] } }) =>
      [...pendingApprovals, ...pendingCalls].map((call) => `${id} ${call.id}`),
    );
    expect(waiting).toContain('in-approval call-2-1');
    expect((await client.inbox()).map(({ id, call }) => `${id} ${call}`).sort()).toEqual(waiting.sort());
  });

  testIfItHolds('in-call', 'its runs go on under a worker with other prices, limits and tools', async () => {
    const open = exports.filter(({ id }) => ['in-backoff', 'in-call'].includes(id));
    await expectTurnsReadable(client, exports);
    expect((await client.showPool('team')).spentUsd).toBe(
      exports.find(({ id }) => id === 'pooled').report.spend.usd,
    );

    const other = { ...OTHER_RULES, name: 'plain', tools: { other: tool() } };
    await serving(
      { ...other, script: ['Upgraded.'], mock: RECORDED_PRICES, worker: { address } },
      async ({ model }) => {
        const { id, report } = exports.find(({ id }) => id === 'answered');
        expect(await temporal.workflow.getHandle(id).query('report')).toMatchObject(report);
        await client.resume('terminated');
        const ids = ['terminated', ...open.map(({ id }) => id)];
        for (const { id, text, spend } of await Promise.all(ids.map((id) => client.wait(id)))) {
          const before = exports.find((run) => run.id === id);
          const { body, usd } = model.requests.find(({ body }) => body.messages[0].content === id);
          // Only a resume takes the worker's agent.
          const tools = id === 'terminated' ? [expect.objectContaining({ name: 'other' })] : before.tools;
          expect([text, spend.limitUsd, unmarked(body.tools)]).toEqual(['Upgraded.', 1, tools]);
          const charged = id === 'terminated' ? usd * 2 : usd;
          expect(spend.usd).toBeCloseTo(carriedBy(before.report, { spend }) + charged, 9);
        }
        const fork = await client.wait(await client.fork('answered', { turn: 2, limits: { usd: 9 } }));
        expect([fork.text, model.requests.at(-1).body.system]).toEqual(['Upgraded.', 'Other.']);
      },
    );
  });

  testIfItHolds('in-conversation', 'its conversations go on under a new worker', async () => {
    const refund = tool();
    const script = [call('refund', { usd: 90 }), 'Upgraded.'];
    const desk = { ...OTHER_RULES, name: 'desk', tools: { refund, ask } };
    await serving({ ...desk, script, mock: RECORDED_PRICES, worker: { address } }, async ({ model }) => {
      await client.answer('in-question', 'call-2-1', 'Blue.');
      expect((await client.wait('in-question')).text).toBe('Upgraded.');
      expect(model.requests.flatMap(resultsIn)).toEqual(['ok\nBlue.', expect.stringContaining('only once')]);
      expect(refund.runs).toEqual([]);

      const send = (messageId) => client.send('desk', 'in-conversation', 'More.', { messageId });
      expect([(await send('m2')).text, (await send('m4')).text]).toEqual(['Withdrawn.', 'Upgraded.']);
      const [, , { body }, ...others] = model.requests;
      expect(saidIn(body)).toEqual(['in-conversation', 'Cancel that.', 'Look.', 'More.']);
      expect([filesIn(body.messages), others]).toEqual([[digest(PHOTO)], []]);

      await client.send('desk', 'in-conversation', 'Go on.', { messageId: 'm2', replace: true });
      expect(saidIn(model.requests.at(-1).body)).toEqual(['in-conversation', 'Go on.']);
    });
  });

  testIfItHolds('in-kept', 'its edited conversation and its workspace go on under a new worker', async () => {
    const upgraded = { mock: RECORDED_PRICES, worker: { address } };
    const pay = tool(undefined, { effect: 'once' });
    const keeper = { ...upgraded, name: 'keeper', tools: { pay }, script: [call('pay'), 'Upgraded.'] };
    await serving(keeper, async ({ model }) => {
      expect((await client.send('keeper', 'in-kept', 'More.')).text).toBe('Upgraded.');
      expect([saidIn(model.requests[0].body), pay.runs]).toEqual([
        ['in-kept', 'Wait.', 'Mended.', 'More.'],
        [],
      ]);
    });
    const script = [call('read', { file_path: 'note.txt' }), 'Upgraded.'];
    const coder = {
      ...upgraded,
      name: 'coder',
      tools: { send: tool() },
      workspace: { sandbox: false },
      script,
    };
    await serving(coder, async ({ model }) => {
      await client.approve('in-workspace');
      await client.wait('in-workspace');
      expect(resultsIn(model.requests[1])).toEqual([expect.stringContaining('Kept.')]);
    });
  });

  testIfItHolds('in-job/b', 'its jobs open whole, and one goes on under a new worker', async () => {
    const map = (id) =>
      client.map(
        'saver',
        [...'abc'].map((item) => ({ id: item, task: `${id}/${item}` })),
        { id, limits: { usd: 5 } },
      );
    const texts = ({ items }) => items.map(({ report }) => report.text);
    expect(texts(await map('job-resumed'))).toEqual(['Done.', 'Done.', 'Done.']);
    expect((await client.show('in-job')).items).toMatchObject({ answered: 1, running: 1, notStarted: 1 });

    const tools = { pay: tool(), send: tool() };
    const saver = {
      name: 'saver',
      tools,
      script: ['Upgraded.'],
      mock: RECORDED_PRICES,
      worker: { address },
    };
    await serving(saver, async ({ model }) => {
      await client.approve('in-job/b');
      expect(texts(await map('in-job'))).toEqual(['Done.', 'Upgraded.', 'Upgraded.']);
      expect([tools.pay.runs.length, tools.send.runs.length, model.requests.length]).toEqual([0, 1, 2]);
    });
  });

  const before = (id) => exports.find((run) => run.id === id);
  const [PARENT, CHILD] = ['in-subagent', 'in-subagent/payer-1.1'];
  const POOLED = ['in-loan', 'in-pool-wait'];
  const OPEN = ['in-approval', 'in-approvals', ...POOLED, PARENT, CHILD];
  const total = (reports) => reports.reduce((sum, { spend }) => sum + spend.usd, 0);

  testIfItHolds(
    'in-approval',
    'its runs that wait for a person, a pool or a subagent finish under a new worker',
    async () => {
      const contested = await client.showPool('contested');
      const cancelled = exports.map(({ report }) => report).filter(({ pool }) => pool === 'contested');
      expect([contested.spentUsd, contested.lentUsd]).toEqual([expect.closeTo(total(cancelled), 9), 0]);
      const short = await client.showPool('short');
      expect(short).toMatchObject({ runs: 1, waiting: 1 });
      for (const [id, pending] of [
        ['in-approval', ['call-2-1']],
        ['in-approvals', ['call-2-1', 'call-2-3']],
      ]) {
        const { pendingApprovals } = await client.show(id);
        expect(pendingApprovals).toEqual(before(id).report.pendingApprovals);
        expect(pendingApprovals.map((each) => each.id)).toEqual(pending);
      }

      const tools = { pay: tool(), send: tool(), slow: tool() };
      const subagents = [anAgent({ ...OTHER_RULES, name: 'payer', tools })];
      // Each run tries its `once` call again, and then answers.
      const tried = new Set();
      const script = ({ request: { messages } }) =>
        tried.has(messages[0].content) ? 'Upgraded.' : (tried.add(messages[0].content), call('pay'));
      await serving(
        {
          ...OTHER_RULES,
          name: 'clerk',
          tools,
          subagents,
          script,
          mock: RECORDED_PRICES,
          worker: { address },
        },
        async ({ model }) => {
          await client.approve('in-approval');
          await client.approve('in-approvals', 'call-2-1');
          await client.deny('in-approvals', 'call-2-3');
          const reports = await Promise.all(OPEN.map((id) => client.wait(id)));
          const among = (ids) => reports.filter(({ id }) => ids.includes(id));

          for (const { id, text, spend } of reports) {
            const requests = model.requests.filter(({ body }) => body.messages[0].content === id);
            expect([id, text, requests.length]).toEqual([id, 'Upgraded.', 2]);
            expect({ id, said: resultsIn(requests[1]) }).toEqual({
              id,
              said: [expect.stringContaining('only once')],
            });
            const { usd, unconfirmedUsd } = before(id).report.spend;
            // What the parent had reserved for its child gives way to what the child spent.
            const carried =
              id === PARENT
                ? usd - unconfirmedUsd + total(among([CHILD]))
                : carriedBy(before(id).report, { spend });
            expect([id, spend.usd]).toEqual([
              id,
              expect.closeTo(carried + requests[0].usd + requests[1].usd, 9),
            ]);
          }
          expect([tools.pay.runs, tools.slow.runs]).toEqual([[], []]);
          expect(tools.send.runs.map(({ input }) => input.n).sort()).toEqual([0, 1, 2]);

          await until(async () => (await client.showPool('short')).runs === 0);
          expect(await client.showPool('short')).toMatchObject({
            limitUsd: short.limitUsd,
            spentUsd: expect.closeTo(total(among(POOLED)), 9),
            lentUsd: 0,
            waiting: 0,
          });
        },
      );
    },
  );

  test('its runs can be deleted with their resumes, subagents, items and files', async () => {
    const stored = async () => {
      const runs = [];
      for await (const { workflowId, memo } of temporal.workflow.list()) runs.push(memo?.run ?? workflowId);
      return runs.sort();
    };
    const topOf = (id) => id.split(/[/~]/)[0];
    const before = await stored();
    const tops = new Set(
      ['resumed', 'parent', 'in-subagent', 'attached', 'job-resumed'].filter((id) => before.includes(id)),
    );
    expect(tops.size).toBeGreaterThan(0);
    await Promise.all([...tops].map((id) => client.delete(id)));
    expect(await stored()).toEqual(before.filter((id) => !tops.has(topOf(id))));
  });
});
