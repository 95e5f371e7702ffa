// Tool search, paged results, a fork, batches and jobs.
import { call, until } from '../../support/basics';
import { inputIn, lastResults } from '../../support/paging';
import { base, tool, tools } from './parts';

export const agents = [
  {
    ...base,
    name: 'saver',
    toolSearch: true,
    context: { pageResults: true },
    tools: {
      ...tools,
      invoice: tool('read', { description: 'Gets an invoice.', defer: true }),
      log: tool('read', { run: () => Array.from({ length: 9000 }, (_, n) => `line ${n}`).join('\n') }),
    },
  },
];

const itemsOf = (job, names) => [...names].map((id) => ({ id, task: `${job}/${id}` }));

/** A job has no transcript to export. */
const job = (names, options) => ({
  unreadable: true,
  start: (id, { client }) => client.map('saver', itemsOf(id, names), { id, ...options }),
});

/** Its job has started it. */
const item = (replies) => ({ replies, start() {} });

export const closed = {
  searched: { agent: 'saver', replies: [call('search_tools', { query: 'invoice' }), call('invoice')] },
  paged: {
    agent: 'saver',
    replies: [
      call('log'),
      (request) => call('read_result', { id: inputIn(lastResults(request)[0]).id, search: 'line 4500' }),
    ],
  },
  forked: { start: (id, { client }) => client.fork('searched', { id, turn: 3 }) },
  'job-batched': job('ab', { limits: { usd: 5 }, batch: true }),
  'job-batched/a': item([call('pay')]),
  // It runs short in the middle of an item, and is resumed.
  'job-resumed': {
    ...job('abc', { limits: { usd: 0.1 } }),
    act: (id, { client }) => client.resume(id, { limits: { usd: 5 } }),
  },
  'job-resumed/b': item([call('pay', {}, { outputTokens: 5000 })]),
};

export const open = {
  // One item has answered, one waits for a person, and one has not started.
  'in-job': {
    unreadable: true,
    async start(id, { client }) {
      const waiting = new AbortController();
      const options = { id, limits: { usd: 5 }, concurrency: 1, signal: waiting.signal };
      client
        .map('saver', itemsOf(id, 'abc'), { ...options, onWaiting: () => waiting.abort() })
        .catch(() => undefined);
      await until(() => waiting.signal.aborted);
    },
  },
  'in-job/b': item([call('pay'), call('send', { n: 0 })]),
};
