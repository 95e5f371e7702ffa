import { spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { msToTs } from '@temporalio/common';
import { DEAD_WORKER_FAILURE } from '../../src/core/run/protocol';
import { isProvablyDead, ownIdentity, takeOver } from '../../worker/take-over';
import { project, start, withModel } from '../support/cli';
import { call, client, ROOT, temporal, until } from '../support/harness';

const onLinux = process.platform === 'linux' ? test : test.skip;
const STALLED = { text: 'Thinking it over.', fault: 'stall' };
const cwd = project({
  'a.js': `const model = 'claude-sonnet-5-6';
    const helper = { name: 'helper', description: 'Helps.', model, limits: { usd: 2 } };
    module.exports = { name: process.env.AGENT, model, limits: { usd: 5 }, subagents: [helper] };`,
});

const named = (workflowId, namespace = 'default') => ({ namespace, execution: { workflowId } });
const pendingIn = async (...run) =>
  (await temporal.workflowService.describeWorkflowExecution(named(...run))).pendingActivities;
const heartbeating = (...run) => until(async () => (await pendingIn(...run))[0]?.heartbeatDetails);
const eventsOf = async (kind, ...run) =>
  (await temporal.workflowService.getWorkflowExecutionHistory(named(...run))).history.events.flatMap(
    (event) => event[`${kind}EventAttributes`] ?? [],
  );
const kill = ({ child, done }) => (child.kill('SIGKILL'), done);

onLinux('a process is provably dead only once it has ended, and only on its own machine', async () => {
  // The shell becomes a parent that never collects its child.
  const script = `console.log(require('./dist/worker/take-over').ownIdentity()); setTimeout(() => {}, 60000)`;
  const parent = spawn('sh', ['-c', '"$0" -e "$1" & exec sleep 60', process.execPath, script], { cwd: ROOT });
  const identity = String((await once(parent.stdout, 'data'))[0]).trim();
  const pid = parseInt(identity);
  const running = isProvablyDead(identity);
  process.kill(pid, 'SIGKILL');
  try {
    await until(() => readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z '));
    expect({
      running,
      zombie: isProvablyDead(identity),
      pidReused: isProvablyDead(ownIdentity().replace(/\d+$/, '1')),
      elsewhere: isProvablyDead(identity.replace(/#\w+/, `#${'0'.repeat(16)}`)),
      usersOwn: isProvablyDead(identity.split('#')[0]),
    }).toEqual({ running: false, zombie: true, pidReused: true, elsewhere: false, usersOwn: false });
  } finally {
    parent.kill('SIGKILL');
  }
});

onLinux("run --id fails a killed process's call, in a subagent and through a codec", () =>
  withModel([call('helper', { task: 'Help.' }), STALLED, 'Helped.', 'Done.'], async (model) => {
    const id = randomUUID();
    const child = `${id}/helper-1.1`;
    // The other tests could not decode this run.
    const namespace = `sealed-${id}`;
    await temporal.workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: msToTs('1d'),
    });
    const env = {
      TEMPORAL_NAMESPACE: namespace,
      AGENT: 'lead',
      PAYLOAD_KEY: randomBytes(32).toString('hex'),
      LOOPFUSE_DATA_CONVERTER: join(ROOT, 'examples/encryption.ts'),
    };
    const run = () => start(['run', 'Go.', '--agent', 'a.js', '--id', id, '--json'], { model, cwd, env });
    const first = run();
    await until(() => model.requests.length === 2)
      .then(() => heartbeating(child, namespace))
      .finally(() => kill(first));
    const details = await heartbeating(child, namespace);

    expect((await run().done).json).toMatchObject({ status: 'answered', text: 'Done.' });
    const failures = await eventsOf('activityTaskFailed', child, namespace);
    expect(failures.map(({ failure }) => failure.applicationFailureInfo)).toMatchObject([
      { type: DEAD_WORKER_FAILURE, details },
    ]);
    expect(await eventsOf('workflowTaskTimedOut', child, namespace)).toEqual([]);
    expect(await eventsOf('workflowTaskTimedOut', id, namespace)).toEqual([]);
  }),
);

onLinux('of the conversations of a dead worker, only those at work are looked at', () =>
  withModel(
    ({ turn }) => (turn === 1 ? 'Hello.' : STALLED),
    async (model) => {
      const agent = `agent-${randomUUID().slice(0, 8)}`;
      const [idle, busy] = [randomUUID(), randomUUID()];
      const worker = start(['worker', '--agent', 'a.js'], { model, cwd, env: { AGENT: agent } });
      const indexed = (id, status) =>
        until(async () => {
          const query = `WorkflowId = '${id}' AND LoopfuseStatus = '${status}'`;
          return (await temporal.workflow.count(query)).count;
        });
      try {
        await Promise.all([idle, busy].map((id) => client.send(agent, id, 'Hi.')));
        await temporal.workflow.getHandle(busy).signal('send', { messageId: 'm2', content: 'More.' });
        await until(() => model.requests.length === 3);
        await Promise.all([indexed(idle, 'answered'), indexed(busy, 'running')]);
        await kill(worker);

        const service = Object.create(temporal.workflowService);
        const looks = jest.spyOn(service, 'describeWorkflowExecution');
        await takeOver(service, 'default', [`loopfuse.${agent}`]);
        expect(looks.mock.calls.map(([{ execution }]) => execution.workflowId)).not.toContain(idle);
        expect(await pendingIn(busy)).toEqual([]);
      } finally {
        await kill(worker);
        await Promise.all([idle, busy].map((id) => temporal.workflow.getHandle(id).terminate()));
      }
    },
  ),
);

onLinux("a dead worker's call is failed, and a stopped worker's beside it is not", () =>
  withModel([STALLED], async (model) => {
    const agent = `agent-${randomUUID().slice(0, 8)}`;
    const workers = [];
    const ids = [];
    try {
      const holders = new Map();
      workers.push(
        ...[0, 1].map(() => start(['worker', '--agent', 'a.js'], { model, cwd, env: { AGENT: agent } })),
      );
      await until(() => workers.every(({ output }) => output.stdout.includes('Serving')));
      // Temporal chooses the worker, so runs are added until each has one.
      while (holders.size < 2) {
        const id = await client.submit(agent, 'Go.');
        await until(() => model.requests.length > ids.length);
        ids.push(id);
        holders.set(parseInt((await pendingIn(id))[0].lastWorkerIdentity), id);
      }
      const [stopped, killed] = workers.map(({ child }) => holders.get(child.pid));
      workers[0].child.kill('SIGSTOP');
      await kill(workers[1]);

      await takeOver(temporal.workflowService, 'default', [`loopfuse.${agent}`]);
      expect([(await pendingIn(stopped)).length, (await pendingIn(killed)).length]).toEqual([1, 0]);
    } finally {
      await Promise.all(workers.map(kill));
      await Promise.all(ids.map((id) => temporal.workflow.getHandle(id).terminate()));
    }
  }),
);
