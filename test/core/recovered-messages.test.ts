import { isUnanswered, markOf, NO_MESSAGES } from '../../src/core/conversation/messages';
import { messagesRecovered } from '../../src/core/conversation/recovery';
import { stopped } from '../../src/core/run/report';

test('after a termination, a stop that no request preceded does not undo the answer before it', () => {
  const [a, b] = ['a', 'b'].map((messageId) => ({ messageId, content: messageId }));
  const conversation = { ...NO_MESSAGES, taken: [markOf('a')], answering: [a], between: 'answered' };
  const state = { conversation, rules: {}, inbox: [], message: { number: 3, id: 'c' } };
  const ending = stopped('interrupted', { code: 'interrupted' });
  const recovered = messagesRecovered(state, {
    sent: [b],
    replied: ['b'],
    ended: { standing: ending, messages: ['b'] },
  }).conversation;
  expect([isUnanswered(recovered, 'a'), isUnanswered(recovered, 'b')]).toEqual([false, true]);
});
