// The agents whose bills are compared. Sizes are in tokens, and a pair is a range.
// `calls(run)` lists the tool calls that the model makes in that run, one a turn, before it answers.
const { prose, proseOf } = require('./text');

function tool(name, purpose, fields) {
  const field = (key) => [key, { type: 'string', description: proseOf(`${name} ${key}`, [8, 20]) }];
  return {
    name,
    description: `${purpose} ${proseOf(name, [20, 80])}`,
    input_schema: {
      type: 'object',
      properties: Object.fromEntries(fields.map(field)),
      required: [fields[0]],
    },
  };
}

const support = {
  instructions: prose('support', 12_000),
  tools: [
    tool('find_customer', 'Finds a customer.', ['id', 'email']),
    tool('get_order', 'Reads an order.', ['id']),
    tool('track_parcel', 'Says where a parcel is.', ['id', 'carrier']),
    tool('refund', 'Refunds an order.', ['id', 'amount', 'reason']),
    tool('hand_over', 'Passes the case to a person.', ['id', 'summary']),
  ],
  runs: 100,
  concurrency: 10,
  sizes: { task: [40, 160], remark: [10, 30], result: [60, 300], answer: [80, 200] },
  calls: (run) =>
    ['find_customer', 'get_order', 'track_parcel']
      .slice(0, [1, 2, 2, 3][run % 4])
      .map((name) => ({ name, input: { id: `A-${1000 + run}` } })),
};

const long = {
  instructions: prose('long', 2000),
  tools: [
    tool('read_file', 'Reads a file.', ['path', 'from', 'to']),
    tool('list_folder', 'Lists a folder.', ['path']),
    tool('run_tests', 'Runs the tests in a file.', ['path', 'pattern']),
  ],
  runs: 1,
  concurrency: 1,
  sizes: { task: [300, 300], remark: [20, 120], result: [20, 1000], answer: [400, 400] },
  calls: () =>
    Array.from({ length: 99 }, (_, at) => ({
      name: long.tools[at % 3].name,
      input: { path: `src/part-${at}` },
    })),
};

const SERVICES = ['billing', 'calendar', 'chat', 'crm', 'drive', 'git', 'mail', 'monitor', 'tracker', 'wiki'];
const THINGS = 'comment folder invoice label member project report task template webhook'.split(' ');
const ACTIONS = {
  get: ['id'],
  list: ['owner', 'filter', 'sort', 'cursor'],
  create: ['title', 'body', 'owner', 'parent', 'tags'],
  update: ['id', 'title', 'body', 'owner', 'tags'],
  delete: ['id', 'reason'],
};

const catalogue = {
  instructions: prose('catalogue', 1000),
  tools: SERVICES.flatMap((service) =>
    THINGS.flatMap((thing) =>
      Object.entries(ACTIONS).map(([action, fields]) =>
        tool(`${service}_${action}_${thing}`, `In ${service}: ${action} ${thing}.`, fields),
      ),
    ),
  ),
  runs: 1,
  concurrency: 1,
  sizes: { task: [60, 60], remark: [20, 20], result: [300, 300], answer: [150, 150] },
  /** What the model searches for first, if its tools are deferred. */
  query: 'get billing invoice',
  calls: () => [{ name: 'billing_get_invoice', input: { id: 'INV-2041' } }],
};

const small = {
  instructions: prose('small', 1500),
  tools: [tool('find_customer', 'Finds a customer.', ['id', 'email'])],
  runs: 1000,
  concurrency: 20,
  sizes: { task: [50, 250], remark: [5, 15], result: [60, 200], answer: [20, 60] },
  calls: (run) => [{ name: 'find_customer', input: { id: `C-${1000 + run}` } }],
};

/** The peers' search tool, which is as short as one can be. loopfuse brings its own, of the same name. */
const SEARCH = {
  name: 'search_tools',
  description: 'Finds tools by keyword.',
  input_schema: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
};

const WORKLOADS = { support, long, catalogue, small };

/** A job's workload, with the job's own changes. */
function workloadOf({ workload, changes }) {
  const work = { ...WORKLOADS[workload], ...changes };
  const numbers = work.only ?? Array.from({ length: work.runs }, (_, run) => run);
  return {
    ...work,
    numbers,
    tasks: numbers.map((run) => `Case ${run}: ${proseOf(`task ${run}`, work.sizes.task)}`),
    result: (name, input) => proseOf(`${name} ${Object.values(input)}`, work.sizes.result),
  };
}

module.exports = { SEARCH, workloadOf };
