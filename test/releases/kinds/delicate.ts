// Closed runs whose replay a harmless-looking change can break.
import { noResults, ToolFailure } from 'loopfuse';
import { ERROR_CLASSES } from '../../../src/core/tools/error-classes';
import { call, sleep, until } from '../../support/basics';
import { base, calls, HANGS, tool, tools } from './parts';

const tries = new Map();
let working = 0;

/** Works for `ms`, and fails its first `fails` tries. */
async function shaky({ ms = 0, fails = 0, retryAfterMs }, { idempotencyKey: key }) {
  tries.set(key, (tries.get(key) ?? 0) + 1);
  working += 1;
  await sleep(ms);
  working -= 1;
  if (tries.get(key) > fails) return `Worked for ${ms} ms.`;
  throw new ToolFailure('Busy.', { errorClass: 'transient', retryAfterMs });
}

const fail = ({ errorClass }) => Promise.reject(new ToolFailure(`Failed: ${errorClass}.`, { errorClass }));

export const agents = [
  { ...base, name: 'reader', tools: { shaky: tool('read', { run: shaky }) } },
  {
    ...base,
    name: 'scolded',
    context: { compactToFitBudget: false },
    retries: { rate_limit: 0, transient: 0, worker_lost: 0 },
    tools: {
      ...tools,
      fail: tool('read', { run: fail }),
      unsure: tool('write', { run: fail }),
      find: tool('read', { run: () => noResults() }),
    },
  },
];

const eventsOf = async (id, { handle }) => (await handle(id).fetchHistory()).events;

/** Twice leaves the run without a worker while some calls work and others back off. */
async function outages(id, rig) {
  for (let outage = 0; outage < 2; outage++) {
    const seen = outage && (await eventsOf(id, rig)).length;
    await until(async () => {
      const fresh = (await eventsOf(id, rig)).slice(seen);
      return working > 0 && fresh.some((event) => event.timerStartedEventAttributes);
    });
    await rig.withoutWorker(() => sleep(2500));
  }
  await rig.client.wait(id);

  const tasks = [[]];
  for (const event of await eventsOf(id, rig)) {
    if (event.workflowTaskStartedEventAttributes) tasks.push([]);
    if (event.timerFiredEventAttributes) tasks.at(-1).push('timer');
    if (event.activityTaskCompletedEventAttributes) tasks.at(-1).push('result');
  }
  if (!tasks.some((task) => new Set(task).size === 2))
    throw new Error(`No workflow task of ${id} has both a timer and a result: record again.`);
}

const retrying = (...inputs) => ({
  agent: 'reader',
  replies: [calls(...inputs.map((input) => ['shaky', input]))],
  act: outages,
});

/** With fixed ids and usage, so that every run of these replies costs the same to the nanodollar. */
const exact = (turn, [inputTokens, outputTokens], ...list) => ({
  content: list.map(([name, input = {}], at) => ({
    type: 'tool_use',
    id: `toolu_${turn}_${at}`,
    name,
    input,
  })),
  stopReason: list.length > 0 ? 'tool_use' : 'end_turn',
  outputTokens,
  usage: { input_tokens: inputTokens, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 },
});

/** Fills the fifth request with the runner's own sentences: refusals, advice, warnings and two notes. */
const SCOLDINGS = [
  exact(1, [1000, 50], ['pay'], ['look'], ['fail', { errorClass: 'auth', n: 1 }]),
  exact(
    2,
    [1000, 50],
    ['pay'],
    ['send'],
    ['missing'],
    ['find'],
    ...Array(3).fill(['look']),
    ['unsure', { errorClass: 'transient' }],
    ...ERROR_CLASSES.map((errorClass) => ['fail', { errorClass }]),
  ),
  exact(3, [1000, 1]),
  exact(4, [1000, 9000]),
];

const deny = (id, { client, awaitsApproval }) =>
  awaitsApproval(id).then(() => client.deny(id, undefined, 'No.'));

/** Has a limit of what the fifth call needs if its prompt is not counted, plus `spareUsd`. That call uses it up. */
const onTheEdge = (spareUsd) => ({
  replies: [...SCOLDINGS, exact(5, [12_500, 16_000], ['pay'], ['missing'])],
  async start(id, { client }) {
    const { spend } = await client.show('notes');
    await client.submit('scolded', id, { id, limits: { usd: spend.usd + spareUsd } });
  },
  act: deny,
});

export const closed = {
  'retries-timer-first': retrying(
    { fails: 2, retryAfterMs: 1500 },
    { fails: 2, ms: 2500 },
    { ms: 3000 },
    { fails: 3, retryAfterMs: 2000 },
  ),
  'retries-result-first': retrying(
    { fails: 2, ms: 1500 },
    { fails: 1, retryAfterMs: 2500 },
    { fails: 1, ms: 2000, retryAfterMs: 100 },
    { fails: 2, retryAfterMs: 3000 },
  ),
  'approved-by-wrong-id': {
    agent: 'scolded',
    replies: [call('send')],
    async act(id, { client, handle, awaitsApproval }) {
      await awaitsApproval(id);
      await handle(id).signal('approve', { id: 'call-9-9' });
      // Release 0.1.0 takes that signal for an approval. One that ignores it must not wait for ever.
      if ((await client.show(id)).pendingApprovals) await client.deny(id);
    },
  },
  'input-with-state': {
    start: (id, { temporal }) =>
      temporal.workflow.start('agentRun', {
        workflowId: id,
        taskQueue: 'loopfuse.scolded',
        args: [{ agent: 'scolded', task: id, state: 'CA' }],
      }),
    unreadable: true,
  },
  // Terminated in its fifth call, so that its spend holds that call's reservation for the next two kinds.
  notes: {
    agent: 'scolded',
    replies: [...SCOLDINGS, HANGS],
    async act(id, rig) {
      await deny(id, rig);
      await until(() => rig.played[id] === 5);
      await rig.handle(id).terminate();
    },
  },
  // With one more byte of the runner's words, this would count the fifth prompt.
  'notes-just-fit': onTheEdge(0),
  // With one byte less, this would not. The count lowers its reservation, so it stops for being billed above that.
  'notes-just-over': onTheEdge(-1e-9),
};
