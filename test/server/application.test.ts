// The recipes of docs/guides/application.md.
import { z } from 'zod';
import { answerQuestion, receive, refundHalf } from '../../examples/conversation';
import { scheduleReview } from '../../examples/schedule';
import { call, client, serving, temporal, until } from '../support/harness';

test('a schedule starts an ordinary run, with its limits', () =>
  serving({ name: 'auditor', script: ['All is in order.'] }, async () => {
    const schedule = await scheduleReview(temporal);
    try {
      // Has the schedule act on a Monday that is past, as it would have at the time.
      await schedule.backfill({ start: new Date('2026-07-06T00:00Z'), end: new Date('2026-07-07T00:00Z') });
      const { action } = await until(async () => (await schedule.describe()).info.recentActions[0]);
      expect(await client.wait(action.workflow.workflowId)).toMatchObject({
        id: 'morning-review-workflow-2026-07-06T06:00:00Z',
        text: 'All is in order.',
        spend: { limitUsd: 0.25 },
      });
    } finally {
      await schedule.delete();
    }
  }));

test('a conversation from code has a question answered, and a refund halved', () => {
  const refunds = [];
  const tools = {
    ask_customer: { description: 'Ask.', input: z.object({}), external: true },
    refund: {
      description: 'Refund.',
      input: z.object({ order: z.string(), usd: z.number() }),
      approval: true,
      run: (input, { vars }) => refunds.push({ ...input, ...vars }),
    },
  };
  const script = [call('ask_customer'), call('refund', { order: 'A-1', usd: 48 }), 'Done.'];
  return serving({ name: 'sms-desk', script, tools }, async () => {
    const send = () => receive(client, { customerId: 'c1', messageId: 'm1', text: 'It broke.' });
    await answerQuestion(client, await send(), 'The teapot.');
    await refundHalf(client, await send(), 'lead');
    expect((await send()).text).toBe('Done.');
    expect(refunds).toEqual([{ order: 'A-1', usd: 24, customerId: 'c1' }]);
  });
});
