import { writesCall } from '../../activities/model/written-calls';

const found = (text, tools = ['bash', 'read_file']) => writesCall(text, tools);
const fenced = (language, text) => `\`\`\`${language}\n${text}\n\`\`\``;
const ARGS = '{"command": "ls"}';
const JSON_CALL = `{"name": "bash", "arguments": ${ARGS}}`;
const invoke = (ns = '') =>
  `<${ns}invoke name="bash">\n<${ns}parameter name="command">ls</${ns}parameter>\n</${ns}invoke>`;
const WRAPPED = `<function_calls>\n${invoke()}\n</function_calls>`;

const FORMS = [
  invoke(),
  invoke('ns:'),
  WRAPPED,
  `<tool_call>\n${JSON_CALL}\n</tool_call>`,
  '<tool_call>\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>',
  '<tool_call>bash<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>',
  `<function=bash>${ARGS}</function>`,
  `<|python_tag|>{"name": "bash", "parameters": ${ARGS}}`,
  `[TOOL_CALLS]bash[ARGS]${ARGS}`,
  `<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>${ARGS}<|tool_call_end|>`,
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bash<｜tool▁sep｜>${ARGS}<｜tool▁call▁end｜>`,
  `<|channel|>commentary to=functions.bash <|constrain|>json<|message|>${ARGS}`,
  `{"tool_uses": [{"recipient_name": "functions.bash", "parameters": ${ARGS}}]}`,
  'print(default_api.bash(command="ls"))',
  'call:default_api:bash{command:ls}',
  '[bash(command="ls")]',
  `functions.bash(${ARGS})`,
  JSON_CALL,
  `[${JSON.stringify(JSON.parse(JSON_CALL), null, 2)}]`,
  `{"arguments": ${ARGS}, "name": "bash"}`,
  `{"type": "tool_use", "id": "toolu_1", "name": "bash", "input": ${ARGS}}`,
  `{"tool_calls": [{"id": "c1", "type": "function", "function": ${JSON_CALL}}]}`,
  `{"functionCall": {"name": "bash", "args": ${ARGS}}}`,
  '<bash>\n<command>ls</command>\n</bash>',
  `Action: bash\nAction Input: ${ARGS}`,
];

test.each(FORMS)('%j is a call, unless it is quoted', (form) => {
  const calls = [form, `The folder is next. Let me look at example.txt.\r\n\r\n${form}\n`, fenced('', form)];
  for (const text of calls) expect([text, found(text)]).toEqual([text, true]);
  const answers = [
    `A call looks like this:\n\n${fenced('xml', form)}`,
    `Here you go.\n${fenced('', form)}`,
    `${fenced('', form)}\nThe server could not parse it.`,
    `The log contains:\n${form}`,
    `${form}\n\nThat is how a call is written.`,
    `It ends.\n${form.replace(/^/gm, '> ')}`,
    `Drop \`${form.replaceAll('\n', '')}\` from the prompt (line 3)`,
    `Remove ${form.replaceAll('\n', '')} from the prompt.`,
  ];
  for (const text of answers) expect([text, found(text)]).toEqual([text, false]);
  expect(found(form, [])).toBe(false);
});

test.each([
  ['after a stray word', `The file is there.\n\ncount\n${invoke()}`],
  ['on the line of its sentence', `I'll list it. ${invoke()}`],
  [
    'with a result that is made up',
    `${WRAPPED}\n<function_results>a.txt</function_results>\n\nThere is one file.`,
  ],
  ['broken off', 'Listing now.\n<invoke name="bash">\n<parameter name="command">ls'],
  ["in Gemini's code block", `One moment.\n${fenced('tool_code', 'print(default_api.bash(command="ls"))')}`],
  ['in a block that is announced', `I will list the files:\n${fenced('json', JSON_CALL)}`],
  ['after a quotation', `For example:\n${fenced('', invoke())}\nNow I do it.\n${invoke()}`],
  ['of a tool that is misspelt', invoke().replace('bash', 'Bash')],
])('a call %s is found', (_, text) => expect(found(text)).toBe(true));

test.each([
  '{"name": "Ada", "input": "a form"}',
  '{"name": "bash", "description": "Runs a command", "parameters": {}}',
  'I used bash(command="ls") and found two files (a, b)',
  'Models put calls in <tool_call> tags (see the template)',
  `I'll use this script:\n${fenced('python', 'import os\nread_file(path="a")')}`,
])('%j is an answer', (text) => expect(found(text)).toBe(false));
