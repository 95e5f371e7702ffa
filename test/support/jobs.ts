import { call } from './basics';

export const itemsOf = (count) =>
  Array.from({ length: count }, (_, n) => ({ id: `i${n}`, task: `Task ${n}.` }));

/** The number of the item that a request is for. */
export const itemIn = (request) => Number(/Task (\d+)\./.exec(JSON.stringify(request.messages[0]))[1]);

/** Each item makes one call of `refund`, and then answers with its own number. */
export const refunding =
  (reply = {}) =>
  ({ turn, request }) =>
    turn === 1
      ? call('refund', { n: itemIn(request) }, reply)
      : { text: `Done ${itemIn(request)}.`, ...reply };

export const sumOf = (items) => items.reduce((sum, { report }) => sum + report.spend.usd, 0);
