// A run and its subagents share their money, and the top one speaks for them all.
import { anAgent, call, client, serving, tool } from '../support/harness';

describe("a subagent's call that waits", () => {
  function delegating(work) {
    const pay = tool(undefined, { effect: 'once', approval: true });
    const payer = anAgent({ name: 'payer', instructions: 'Pay.', tools: { pay } });
    const script = ({ request, turn }) =>
      turn === 1 ? call(request.system === 'Pay.' ? 'pay' : 'payer', { task: 'Go.' }) : 'Done.';
    return serving({ script, subagents: [payer] }, async ({ agent }) => {
      const { id, pendingApprovals } = await client.send(agent, `chat-${agent.name}`, 'Go.');
      expect(pendingApprovals).toMatchObject([{ id: 'payer-1.1/call-1-1' }]);
      await work({ agent, id, pay });
      await client.cancel(id);
    });
  }

  test('is approved through the top run', () =>
    delegating(async ({ id, pay }) => {
      await client.approve(id);
      expect([(await client.wait(id)).status, pay.runs.length]).toEqual(['answered', 1]);
    }));

  test('is withdrawn by a new message, which cancels the subagent', () =>
    delegating(async ({ agent, id, pay }) => {
      expect([(await client.send(agent, id, 'Never mind.')).status, pay.runs]).toEqual(['answered', []]);
      expect((await client.show(`${id}/payer-1.1`)).status).toBe('cancelled');
    }));
});

test('a subagent that is billed above its reservation stops its parent, with text of 3 tokens a byte', () => {
  const script = ({ request, turn }) =>
    request.system === 'Help.'
      ? { text: 'Found.', usage: { input_tokens: 100_000 } }
      : call('helper', { task: `Part ${turn}.` });
  const subagents = [anAgent({ name: 'helper', instructions: 'Help.' })];
  return serving({ script, subagents, mock: { tokensPerByte: 3 } }, async ({ agent, model }) => {
    const report = await client.run(agent, 'Y,N,'.repeat(2000));
    expect([report.reason, model.requests.length]).toEqual(['budget', 2]);
  });
});
