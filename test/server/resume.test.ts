import { randomUUID } from 'node:crypto';
import {
  call,
  client,
  endless,
  never,
  resultsIn,
  sharing,
  sleep,
  temporal,
  tool,
  until,
} from '../support/harness';
import { racingResumes, spender } from '../support/twins';

const said = ({ body }) => JSON.stringify(body.messages);

test('a run stopped at $0.50 and resumed with $1 is billed at most $1, though two resumes race', () =>
  racingResumes(sharing));

test.each(['cancel', 'terminate'])(
  'after a %s in the middle of a turn, every call has one result and none is repeated',
  (how) => {
    const tools = {
      quick: tool(),
      slow: tool(never, { timeout: 100, retries: { transient: 0 } }),
      pay: tool(never, { effect: 'once' }),
      last: tool(),
    };
    const script = [
      { thinking: 'so', calls: Object.keys(tools).map((name) => ({ name })) },
      call('pay'),
      'Done.',
    ];
    return sharing({ script, tools }, async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      await until(() => tools.pay.runs.length);
      await expect(client.resume(id)).rejects.toThrow('it has not ended');
      await temporal.workflow.getHandle(id)[how]();
      await client.wait(id);
      await client.resume(id);
      expect((await client.wait(id)).status).toBe('answered');
      expect(resultsIn(model.requests[1])).toEqual(
        [/^ok\ndone/, /Timed out/, /may have had its effect/, /Not run/].map((pattern) =>
          expect.stringMatching(pattern),
        ),
      );
      expect([tools.pay.runs.length, tools.last.runs.length]).toEqual([1, 0]);
    });
  },
);

test('a reset run resumes from the execution that was replaced', () =>
  sharing({ ...spender, limits: { turns: 3 } }, async ({ agent, model }) => {
    const { id } = await client.run(agent, 'Go.');
    await temporal.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: id },
      workflowTaskFinishEventId: 4,
      requestId: randomUUID(),
    });
    await temporal.workflow
      .getHandle(id)
      .result()
      .catch(() => {});
    await client.resume(id, { limits: { turns: 4 } });
    expect(await client.wait(id)).toMatchObject({ turns: 4, spend: { usd: model.billedUsd } });
    expect(model.requests[3].body.messages).toHaveLength(8);
  }));

test('an id is not billed again while only its resume is retained', () =>
  sharing({ script: ['One.', 'Two.'] }, async ({ agent, model }) => {
    // Temporal takes a minute to delete an execution, so this starts with the one that would be left.
    const id = randomUUID();
    const args = [{ agent: agent.name, task: 'Go.' }];
    await temporal.workflow.execute('agentRun', {
      workflowId: `${id}~1`,
      taskQueue: `loopfuse.${agent.name}`,
      args,
    });
    await until(() => client.show(id).catch(() => false));
    expect(await client.run(agent, 'Go.', { id })).toMatchObject({ text: 'One.' });
    expect(model.requests).toHaveLength(1);
  }));

test('no steer is lost or doubled, across rollovers', () => {
  let finish = false;
  const script = (cue) => (finish ? 'Done.' : endless('work', { thinking: 'so' })(cue));
  return sharing(
    { script, tools: { work: tool() }, limits: { turns: 500, usd: 9 }, context: { rolloverEvents: 20 } },
    async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      const notes = Array.from({ length: 15 }, (_, n) => `note-${n}.`);
      for (const note of notes) await sleep(100).then(() => client.steer(id, note));
      finish = true;
      await client.wait(id);
      expect(said(model.requests.at(-1)).match(/note-\d+\./g)).toEqual(notes);
      await expect(client.steer(id, 'Too late.')).rejects.toThrow('has ended');
    },
  );
});

test('a reset that is still open does not hide the resume that follows it', () =>
  sharing(
    { script: [call('send'), 'Done.'], tools: { send: tool(undefined, { approval: true }) } },
    async ({ agent, model }) => {
      const id = await client.submit(agent, 'Go.');
      const events = async () => (await temporal.workflow.getHandle(id).fetchHistory()).events;
      const timer = await until(async () =>
        (await events()).find((event) => event.timerStartedEventAttributes),
      );
      const workflowTaskFinishEventId = timer.timerStartedEventAttributes.workflowTaskCompletedEventId;
      await temporal.workflowService.resetWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId: id },
        workflowTaskFinishEventId,
        requestId: randomUUID(),
      });
      await client.resume(id);
      expect(await client.wait(id)).toMatchObject({ status: 'answered', spend: { usd: model.billedUsd } });
    },
  ));
