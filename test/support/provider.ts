// Puts outages and rate limits in front of a scripted API, in process or on loopback.
import { formatAt, sendErrorAs } from '../../src/testing/model/formats';
import { sendError as sendAsAnthropic } from '../../src/testing/model/respond';

const sendError = (wire, error) =>
  wire.format ? sendErrorAs(wire.format, wire, error) : sendAsAnthropic(wire, error);

const gatewayPage = (wire) => {
  wire.open(502, { 'content-type': 'text/html' });
  wire.end('<h1>Bad Gateway</h1>');
};

/** What each kind of outage does to a request. On loopback, `refused` is a reset too. */
export const OUTAGES = {
  500: (wire) => sendError(wire, { status: 500 }),
  529: (wire) => sendError(wire, { status: 529 }),
  429: (wire) => sendError(wire, { status: 429, headers: { 'retry-after': '1' } }),
  refused: (wire) => wire.reset('ECONNREFUSED'),
  reset: (wire) => wire.reset(),
  gateway: gatewayPage,
};

/** `answer` may deal with a request and return true. Gives the requests for messages that it dealt with. */
function intercept(model, answer) {
  const api = model.api ?? model;
  const serve = api.serve.bind(api);
  const intercepted = [];
  api.serve = async (incoming, wire) => {
    const counting = incoming.path.endsWith('count_tokens');
    const now = api.clock.now();
    wire.format = formatAt(incoming.path);
    if (!answer(wire, now, counting)) return serve(incoming, wire);
    if (!counting) intercepted.push({ at: now, body: incoming.body && JSON.parse(incoming.body) });
  };
  return intercepted;
}

/** Fails every request for as long as `isDown` says. With `countsStill`, counting tokens goes on working. */
export const outage = (model, kind, isDown, { countsStill = false } = {}) =>
  intercept(model, (wire, now, counting) => {
    if (!isDown(now) || (counting && countsStill)) return false;
    OUTAGES[kind](wire);
    return true;
  });

/** A bucket of `burst` requests that refills at `perSecond`. With `headers`, accepted requests say what is left. */
export function allowance(model, { perSecond, burst = perSecond, headers = false, retryAfter = true }) {
  let [left, at] = [burst, undefined];
  return intercept(model, (wire, now, counting) => {
    if (counting) return false;
    [left, at] = [Math.min(burst, left + ((now - (at ?? now)) / 1000) * perSecond), now];
    if (left < 1) {
      const wait = String(Math.ceil((1 - left) / perSecond));
      sendError(wire, { status: 429, headers: retryAfter ? { 'retry-after': wait } : {} });
      return true;
    }
    left -= 1;
    const told = {
      'anthropic-ratelimit-requests-limit': String(burst),
      'anthropic-ratelimit-requests-remaining': String(Math.floor(left)),
      'anthropic-ratelimit-requests-reset': new Date(now + ((burst - left) / perSecond) * 1000).toISOString(),
    };
    const { open } = wire;
    if (headers) wire.open = (status, own) => open(status, { ...own, ...told });
    return false;
  });
}
