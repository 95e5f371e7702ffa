import { randomUUID } from 'node:crypto';
import { call, client, endless, sharing, sleep, temporal, tool, until } from '../support/harness';
import { racingResumes, spender } from '../support/twins';

const said = ({ body }) => JSON.stringify(body.messages);

test('a run stopped at $0.50 and resumed with $1 is billed at most $1, though two resumes race', () =>
  racingResumes(sharing));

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
    const { messages } = model.requests[3].body;
    expect(messages).toHaveLength(9);
    expect(JSON.stringify(messages.at(-1))).toContain('70% of your turns, with 1 turn left');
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
