import { Catalog } from '../../activities/search/catalog';
import { latestRulebook } from '../../src/core/rulebook';
import { resultsMessage, withAttachmentsRefused } from '../../src/core/transcript/results-message';
import { referencesIn, searchedAgain, withBareReferences } from '../../src/core/transcript/tool-references';
import { ScriptedModel } from '../../src/testing';
import { listedTools } from '../support/many-tools';

const NAMED = {
  github__list_pull_requests: 'List pull requests in a GitHub repository.',
  github__merge_pull_request: 'Merge a pull request in a GitHub repository.',
  github__create_issue: 'Create a new issue in a GitHub repository.',
  github__search_repositories: 'Find GitHub repositories by name or topic.',
  gitlab__create_issue: 'Create a new issue in a GitLab project.',
  atlassian__getJiraIssue: 'Get the details of a Jira issue by its key.',
  atlassian__getConfluencePage: 'Get a page and its body.',
  'notion__API-post-search': 'Search by title.',
  slack__conversations_add_message: 'Add a message to a public channel or a direct message.',
  dokploy__readDNSRecords: undefined,
  docs__search: 'Look something up in the manual.',
  weather: '查询城市的天气预报',
};
const catalog = new Catalog(
  new Map([
    ...listedTools(500).map(({ name, description, inputSchema }) => [
      `shop__${name}`,
      { description, input_schema: inputSchema },
    ]),
    ...Object.entries(NAMED).map(([name, description]) => [name, { description }]),
  ]),
);

test.each([
  ['merge a pull request', 'github__merge_pull_request'],
  ['I need a tool for listing pull requests', 'github__list_pull_requests'],
  ['search repository', 'github__search_repositories'],
  ['search repos', 'github__search_repositories'],
  ['GitLab issues', 'gitlab__create_issue'],
  ['jira', 'atlassian__getJiraIssue'],
  ['confluance pages', 'atlassian__getConfluencePage'],
  ['notion search', 'notion__API-post-search'],
  ['send a slack message', 'slack__conversations_add_message'],
  ['dns record', 'dokploy__readDNSRecords'],
  ['Create Invoice', 'shop__create_invoice'],
  ['creating invoices', 'shop__create_invoice'],
  ['delete an archived coupon', 'shop__delete_archived_coupon'],
  ['weather', 'weather'],
  ['天气', 'weather'],
  ['select:github__create_issue', 'github__create_issue'],
])('"%s" finds %s first', (query, name) => {
  const found = catalog.find(query);
  expect(found[0]).toBe(name);
  expect(found.length).toBeLessThanOrEqual(5);
});

test.each([
  ['shop__get_order', ['shop__get_order']],
  ['`get_jira_issue`', ['atlassian__getJiraIssue']],
  ['create_issue', ['github__create_issue', 'gitlab__create_issue']],
  ['getOrder, shop__list_orders', ['shop__get_order', 'shop__list_orders']],
  ['xylophone', []],
  ['.* (', []],
  ['constructor __proto__', []],
  [' : ', []],
])('"%s" finds exactly %j', (query, names) => expect(catalog.find(query)).toEqual(names));

const deferred = (name, bytes = 10) => ({
  name,
  description: 'x'.repeat(bytes),
  input_schema: { type: 'object' },
  defer_loading: true,
});
const found = (...names) => ({ status: 'ok', text: names.join('\n'), found: names });
const answering = (...answers) =>
  resultsMessage(answers, 1024, { count: 0, anyLarge: false }, latestRulebook()).message;
const reference = (tool_name) => ({ type: 'tool_reference', tool_name });

test("a search's warning follows the turn's results, and a neighbour's trouble leaves it alone", () => {
  const message = answering(
    { id: '1', result: found('a'), notes: ['Warning: take care.'] },
    {
      id: '2',
      result: {
        status: 'ok',
        text: 'x'.repeat(5000),
        attachments: [{ type: 'image', source: { type: 'file', file_id: 'file_1' } }],
      },
    },
  );
  const [{ content }] = withBareReferences(
    [deferred('a')],
    [withAttachmentsRefused(message, 'No.', latestRulebook())],
  );
  expect(content).toEqual([
    { type: 'tool_result', tool_use_id: '1', content: [reference('a')] },
    expect.objectContaining({ tool_use_id: '2', is_error: true }),
    { type: 'text', text: '[loopfuse] Warning: take care.' },
  ]);
});

test('a summary keeps the tools that were called before those that were only found, within 64 KB', () => {
  const messages = [
    answering({ id: '1', result: found('a', 'b') }),
    { role: 'assistant', content: [{ type: 'tool_use', id: '2', name: 'b', input: {} }] },
    answering({ id: '3', result: found('c', 'c', 'gone') }),
  ];
  const tools = ['a', 'b', 'c'].map((name) => deferred(name, 30_000));
  expect(referencesIn(searchedAgain(tools, messages))).toEqual(['b', 'c']);
});

describe('the scripted model', () => {
  let model;
  beforeAll(async () => (model = await ScriptedModel.start({ script: ['Done.'] })));
  afterAll(() => model.close());
  const search = { name: 'search', description: 'x'.repeat(8000), input_schema: { type: 'object' } };
  const send = (tools, content = 'None.') =>
    model.client().messages.create({
      model: 'claude-sonnet-5-6',
      max_tokens: 100,
      tools,
      cache_control: { type: 'ephemeral' },
      messages: [
        { role: 'user', content: 'Go.' },
        { role: 'assistant', content: [{ type: 'tool_use', id: 't', name: 'search', input: {} }] },
        { role: 'user', content: [{ type: 'tool_result', tool_use_id: 't', content }] },
      ],
    });

  test('bills a deferred tool once for each reference, and caches without it', async () => {
    const tools = [search, deferred('a', 40_000)];
    const first = (await send([search])).usage;
    expect((await send(tools)).usage).toMatchObject({
      cache_read_input_tokens: first.cache_creation_input_tokens,
      cache_creation_input_tokens: 0,
    });
    const twice = (await send(tools, [reference('a'), reference('a')])).usage;
    expect(twice.cache_creation_input_tokens).toBeGreaterThan(20_000);
  });

  test.each([
    ['All tools cannot be deferred', [deferred('a')]],
    ['cache_control', [search, { ...deferred('a'), cache_control: { type: 'ephemeral' } }]],
    ["'b' not found", [search, deferred('a')], [reference('b')]],
    ['cannot be mixed', [search, deferred('a')], [{ type: 'text', text: 'ok' }, reference('a')]],
  ])('rejects a request: %s', (why, tools, content = undefined) =>
    expect(send(tools, content)).rejects.toThrow(why),
  );
});
