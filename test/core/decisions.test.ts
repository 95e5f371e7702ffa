import { callMeant } from '../../src/core/run/decisions';

const pending = (...ids) => ids.map((id) => ({ id, tool: 'refund', input: { usd: 12, to: 'ada' } }));

test.each([
  [undefined],
  [null],
  [{}],
  ['call-1-1'],
  [{ id: 'call-1-1' }],
  [{ call: 'call-1-1', reason: 'call-9-9' }],
  [{ by: 'ada', approved: true, denied: false, action: 'notify' }],
  [{ id: 'call-1-1', tool: 'refund', input: { to: 'ada', usd: 12 }, expiresAt: 'soon' }],
])('%j approves the one pending call', (input) => {
  expect(callMeant(input, pending('call-1-1'), 'approve')).toBe('call-1-1');
});

test.each([
  ['call-9-9'],
  [false],
  [['call-9-9']],
  [{ id: 'call-9-9' }],
  [{ callId: 7 }],
  [{ tool_call_id: 'toolu_1' }],
  [{ cal: 'call-9-9' }],
  [{ approval: { id: 'call-9-9' } }],
  [{ call: 'call-1-1', id: 'call-9-9' }],
  [{ approved: false }],
  [{ approved: null }],
  [{ action: 'deny' }],
  [{ call: 'call-1-1', deny: true }],
  [{ tool: 'send_mail' }],
  [{ input: { usd: 5, to: 'ada' } }],
  [{ call: 'call-1-1', args: { usd: 5, to: 'ada' } }],
])('%j approves nothing', (input) => {
  expect(callMeant(input, pending('call-1-1'), 'approve')).toBeUndefined();
});

test('among several calls, a decision must name one', () => {
  const both = pending('call-1-1', 'call-1-2');
  const meant = [undefined, { id: 'call-1-2' }, ['call-1-1', 'call-1-2']].map((input) =>
    callMeant(input, both, 'deny'),
  );
  expect(meant).toEqual([undefined, 'call-1-2', undefined]);
});
