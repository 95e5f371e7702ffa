import { ask } from '../../examples/own-loop';
import { retryFor } from '../../src/guards';
import { call, endless } from '../support/basics';
import { withModel } from '../support/cli';

const tools = [{ name: 'look', input_schema: { type: 'object' } }];
const asked = (script) =>
  withModel(script, async (model) => ({
    model,
    outcome: await ask(model.client(), 'Go.', tools, async (_, input) => JSON.stringify(input)),
  }));

test('a hand-written loop retries and answers', async () => {
  const { outcome } = await asked([{ error: { status: 529 } }, call('look'), 'Done.']);
  expect(outcome).toEqual({ content: [{ type: 'text', text: 'Done.' }] });
});

test('it stops a loop', async () => {
  const { outcome, model } = await asked([call('look')]);
  expect([outcome.stopped, model.requests.length]).toEqual(['look repeated 4 times after a warning', 4]);
});

test('it stays within its budget', async () => {
  const { outcome, model } = await asked(endless('look', { outputTokens: 1000 }));
  expect(outcome.stopped).toContain('of $0.50 is spent');
  expect(model.billedUsd).toBeLessThanOrEqual(0.5);
});

test("an error with no status is retried if it is the model's, and not if it is a tool's", () => {
  const error = new Error('request ended without sending any chunks');
  expect(retryFor(error)).toMatchObject({ errorClass: 'transient', waitMs: expect.any(Number) });
  expect(retryFor(error, {}, { from: 'tool' })).toMatchObject({ errorClass: 'unknown', waitMs: undefined });
});
