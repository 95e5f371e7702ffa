import { randomUUID } from 'node:crypto';
import { loopfuse } from '../support/cli';
import { call, client, loggedSteps, serving, temporal, tool, until } from '../support/harness';

test('the inbox is one search that reads no idle chat, and the index tells who waits for a person', () => {
  const desk = randomUUID();
  const [labels, input] = [{ desk }, { to: `ann\u202e\u3164`, note: 'A long note. '.repeat(100) }];
  const send = tool(undefined, { effect: 'write', approval: true });
  const script = ({ request, turn }) =>
    turn === 1 && JSON.stringify(request.messages).includes('Send') ? call('send', input) : 'Done.';
  const count = async (query) =>
    (await temporal.workflow.count(`LoopfuseLabels = 'desk=${desk}' AND ${query}`)).count;
  return serving({ script, tools: { send } }, async ({ agent }) => {
    const [chat, item] = [`${desk}-chat`, `${desk}/a`];
    await client.send(agent, chat, 'Hello.', { labels });
    const job = client.map(agent, [{ id: 'a', task: 'Send.' }], { id: desk, limits: { usd: 2 }, labels });
    await until(async () => (await count("LoopfuseReason = 'waiting-for-person'")) === 1);
    const openJob = `WorkflowType = 'agentJob' AND LoopfuseStatus = 'running' AND LoopfuseAgent = '${agent.name}'`;
    await until(async () => (await count(openJob)) === 1);

    const [searches, looks] = ['listWorkflowExecutions', 'describeWorkflowExecution'].map((name) =>
      jest.spyOn(temporal.workflowService, name),
    );
    const calls = await client.inbox({ labels });
    const own = (spy) => spy.mock.calls.map(([request]) => JSON.stringify(request));
    expect(calls).toMatchObject([{ id: item, call: 'call-1-1', input, labels }]);
    expect(own(searches).filter((request) => request.includes('waiting-for-person'))).toHaveLength(1);
    expect(own(looks).join()).not.toContain(chat);

    const { stdout } = await loopfuse(['inbox', '--label', `desk=${desk}`]);
    for (const part of ['ann\\u202e\\u3164', input.note, `approve ${item} call-1-1`])
      expect(stdout).toContain(part);

    const raced = await Promise.allSettled(
      ['ann', 'bob'].map((by) => client.approve(item, 'call-1-1', { by })),
    );
    const lost = raced.flatMap(({ reason }) => reason ?? []);
    expect(lost).toMatchObject([{ code: 'already-decided', message: expect.stringMatching(/by (ann|bob)/) }]);
    await job;
    expect(send.runs).toHaveLength(1);

    await loopfuse(['cancel', chat, '--by', 'cat']);
    expect((await loggedSteps(chat)).map(({ message }) => message)).toContain('cancelled by cat');
  });
});
