// Tools by the hundred, named and sized as those of large MCP servers are.
const VERBS = ['create', 'get', 'list', 'update', 'delete'];
const THINGS = (
  'invoice customer order refund coupon product price subscription payout dispute ticket comment label branch commit ' +
  'release deployment domain certificate backup'
).split(' ');
const AREAS = ['', 'draft_', 'archived_', 'shared_', 'regional_'];

const field = (thing, name) => [
  name,
  {
    type: 'string',
    description: `The ${name} of the ${thing}, as the dashboard shows it. Leave it out to keep the default of the account.`,
  },
];

/** Past 500, the names come again with a number. */
export const listedTools = (count, fields = 8) =>
  Array.from({ length: count }, (_, at) => {
    const [verb, thing, area] = [
      VERBS[at % 5],
      THINGS[Math.floor(at / 5) % 20],
      AREAS[Math.floor(at / 100) % 5],
    ];
    const names = ['id', ...Array.from({ length: fields - 1 }, (_, n) => `field${n}`)];
    return {
      name: `${verb}_${area}${thing}${verb === 'list' ? 's' : ''}${at >= 500 ? `_${at}` : ''}`,
      description: `Use it to ${verb} a ${area.replace('_', ' ')}${thing} in the current account.`,
      inputSchema: {
        type: 'object',
        properties: Object.fromEntries(names.map((name) => field(thing, name))),
        required: ['id'],
      },
    };
  });

/** The names in each search result of a request. */
export const referencesIn = ({ messages }) =>
  messages
    .flatMap(({ content }) => content)
    .flatMap(({ content }) =>
      content?.[0]?.type === 'tool_reference' ? [content.map((part) => part.tool_name)] : [],
    );
