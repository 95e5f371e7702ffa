import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testAgent } from 'loopfuse/testing';
import support from './support';

test('an order is refunded once, even if the model asks twice', async () => {
  const refund = { calls: [{ name: 'refund', input: { email: 'ada@example.com', order: 'A-1002' } }] };
  const { report, calls } = await testAgent(support, {
    task: 'Refund order A-1002.',
    script: [refund, refund, '{"refunded": true, "reply": "Done."}'],
    tools: { refund: () => 'Refunded $12.' },
    approve: () => true,
  });

  assert.equal(report.output?.refunded, true);
  assert.equal(calls.length, 1);
});
