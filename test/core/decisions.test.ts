import { callMeant } from '../../src/core/people/decisions';

const pending = (...ids) => ids.map((id) => ({ id, tool: 'refund', input: { usd: 12, to: 'ada' } }));

test.each([
  [undefined],
  [null],
  [{}],
  ['call-1-1'],
  [{ id: 'call-1-1' }],
  [{ call: 'call-1-1', reason: 'call-9-9', by: 'ada' }],
  [{ input: { to: 'ada', usd: 12 } }],
])('%j approves the one pending call', (input) => {
  expect(callMeant(input, pending('call-1-1'), 'approve').id).toBe('call-1-1');
});

test.each([
  ['call-9-9', 'does not name one call'],
  [{ id: 'call-9-9' }, 'does not name one call'],
  [false, '"call" must be text'],
  [['call-9-9'], '"call" must be text'],
  [{ usd: 40 }, 'no key "usd"'],
  [{ call: 'call-1-1', usd: 40 }, 'give all of them as input'],
  [{ call: 'call-1-1', id: 'call-9-9' }, 'no key "id"'],
  [{ approved: true }, 'no key "approved"'],
  [{ approved: false }, 'no key "approved"'],
  [{ call: 'call-1-1', args: { usd: 5, to: 'ada' } }, 'no key "args"'],
  [{ call: 'call-1-1', input: 40 }, 'must be an object'],
  [{ input: { usd: 5, to: 'ada' } }, 'other arguments need "call"'],
])('%j approves nothing, and says why', (input, why) => {
  expect(callMeant(input, pending('call-1-1'), 'approve')).toEqual({ problem: expect.stringContaining(why) });
});

test('among several calls, a decision must name one', () => {
  const both = pending('call-1-1', 'call-1-2');
  const meant = [undefined, { id: 'call-1-2' }, ['call-1-1', 'call-1-2']].map((input) =>
    callMeant(input, both, 'deny'),
  );
  expect(meant.map(({ id }) => id)).toEqual([undefined, 'call-1-2', undefined]);
});
