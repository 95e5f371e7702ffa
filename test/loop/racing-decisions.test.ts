import { call, serving, tool } from '../support/in-process';

function waiting(work, options) {
  const send = tool(undefined, { effect: 'write', approval: true });
  return serving({ script: [call('send'), 'Done.'], tools: { send }, ...options }, async (rig) => {
    const id = await rig.client.submit(rig.agent, 'Go.');
    const [pending] = await rig.until(async () => (await rig.client.show(id)).pendingApprovals);
    await rig.sleep(100);
    await work({ ...rig, id, send, pending });
  });
}

test.each([
  ['approve', 'deny'],
  ['deny', 'approve'],
  ['approve', 'approve'],
])('when %s races with %s, one is confirmed and the other is told what holds', (...verdicts) =>
  waiting(async ({ client, id, send }) => {
    const rest = (verdict, at) => [undefined, ...(verdict === 'deny' ? [undefined] : []), { by: `p${at}` }];
    const raced = await Promise.allSettled(
      verdicts.map((verdict, at) => client[verdict](id, ...rest(verdict, at))),
    );
    expect(raced.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    const won = raced.findIndex(({ status }) => status === 'fulfilled');
    const approved = verdicts[won] === 'approve';
    expect(raced[won].value.confirmed).toBe(true);
    expect(raced[1 - won].reason).toMatchObject({
      name: 'UsageError',
      code: 'already-decided',
      message: expect.stringContaining(
        `came first. call-1-1 was ${approved ? 'approved' : 'denied'} by p${won}`,
      ),
    });
    await client.wait(id);
    expect(send.runs).toHaveLength(approved ? 1 : 0);
  }),
);

test('a decision that comes long after another is told what holds', () =>
  waiting(async ({ client, id, pending }) => {
    expect(await client.deny(id)).toStrictEqual({ ...pending, confirmed: true });
    await client.wait(id);
    await expect(client.approve(id)).rejects.toThrow('call-1-1 was denied, and that decision holds.');
  }));

test('a decision that the end of the run overtakes is not confirmed', () =>
  waiting(async ({ client, id, world }) => {
    const { signal } = world.store;
    world.store.signal = async (...args) => {
      await client.cancel(id);
      await client.wait(id);
      await signal(...args);
      return true;
    };
    await expect(client.approve(id)).rejects.toThrow('came too late');
  }));
