// Sheets as people keep them, from the file to the vars that each item starts with.
import { join } from 'node:path';
import { z } from 'zod';
import { readItemFile } from '../../cli/job/file';
import { varsOfItem, varsProblems } from '../../src/agent/cell-vars';
import { scratch } from '../support/basics';

const read = (content, name = 't.csv') => readItemFile(join(scratch({ [name]: content }), name));
const tasksOf = async (content, name) => (await read(content, name)).items.map(({ task }) => task);

async function pricesOf(content, price = z.number(), name = undefined) {
  const schema = z.object({ price });
  const { items, origin } = await read(content, name);
  const problems = await varsProblems(schema, items, origin);
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return Promise.all(items.map(async (item) => schema.parse(await varsOfItem(schema, item, origin)).price));
}

const column = (cells, by = ';') => `task${by}price\n${cells.map((cell) => `Go${by}"${cell}"\n`).join('')}`;

describe.each([
  ['a number', z.number()],
  ['a number that is coerced', z.coerce.number()],
])('%s', (_, price) => {
  test.each([
    [';', '3.750|9,40|1.200,10', [3750, 9.4, 1200.1]],
    [',', '3.750|9,40', [3750, 9.4]],
    [';', '3.750|9.40', [3.75, 9.4]],
    ['\t', '3,750|1,200.10', [3750, 1200.1]],
    [';', '3,750|0,125', [3.75, 0.125]],
    [',', '3.750|12', [3.75, 12]],
    [',', '$12.50|-$3|($4.25)|$1,200', [12.5, -3, -4.25, 1200]],
    [';', '12,50 €|1.200 €|1\u00a0200,5 €|7', [12.5, 1200, 1200.5, 7]],
    [',', '−5|5-|１２|1,23,456.5|USD 3', [-5, -5, 12, 123456.5, 3]],
    [',', '9007199254740991|1e21|0.10000000000000001', [9007199254740991, 1e21, 0.1]],
  ])('is read by the convention of its column (%j, %s)', async (by, cells, values) =>
    expect(await pricesOf(column(cells.split('|'), by), price)).toEqual(values),
  );

  test.each([
    [';', '5|3.750', 'write 3750 or 3.7500'],
    [',', '5|3,750', 'write 3750 or 3.7500'],
    [',', '€5|€3.750', 'write 3750'],
    [';', '9,40|3.750|9.40', 'write 3750'],
    [',', '€5|$6', 'mixes € and $'],
    [',', '5|1234567890123456789', 'more digits'],
    [',', '5|1234567890123456.78', 'more digits'],
    [',', '5|1e999', 'more digits'],
    [',', '5|12%', 'needs a number'],
    [',', '5|10³', 'needs a number'],
    [',', '5|5 PCS', 'needs a number'],
    [',', '5|yes', 'needs a number'],
    [',', '5|N/A', 'make the var optional'],
  ])('is refused with its row and its text where it is in doubt (%j, %s)', async (by, cells, why) => {
    const { message } = await pricesOf(column(cells.split('|'), by), price).catch((error) => error);
    expect(message).toContain(`row 3 (item 2): the column "price" has "${cells.split('|')[1]}"`);
    expect(message).toContain(why);
  });

  test('is never made of an empty cell', () =>
    expect(pricesOf(column(['']), price)).rejects.toThrow('row 2 (item 1): the column "price" is empty'));

  test('that is optional is left out for N/A, and for null in JSON', async () => {
    expect(await pricesOf(column(['N/A', '-', 'NA', '2']), price.default(7))).toEqual([7, 7, 7, 2]);
    const lines = '{"task":"Go","vars":{"price":null}}\n{"task":"Go","vars":{"price":2}}';
    expect(await pricesOf(lines, price.optional(), 't.jsonl')).toEqual([undefined, 2]);
    expect(await pricesOf(lines, price.nullish(), 't.jsonl')).toEqual([null, 2]);
    await expect(pricesOf(lines, price, 't.jsonl')).rejects.toThrow('line 1 (item 1)');
  });
});

test('a string keeps the text of any cell', async () => {
  const cells = ['3.750', '9,40', '1234567890123456789', 'N/A', '$5', '€5'];
  expect(await pricesOf(column(cells), z.string().optional())).toEqual(cells);
});

test('a column that shows no convention takes that of its table', async () => {
  expect(await pricesOf('task;price;kg\nGo;3.750;9,4\n')).toEqual([3750]);
  await expect(pricesOf('task;price;version\nGo;3.750;9.4\n')).rejects.toThrow('write 3750');
});

test('null is left out at any depth', async () => {
  const price = z.array(z.object({ net: z.number().optional() }));
  expect(await pricesOf('{"task":"Go","vars":{"price":[{"net":null}]}}', price)).toEqual([[{}]]);
});

test.each([
  ['{"task":"Go"}\n{"task":"Go","vars":{"n":1234567890123456789}}', 'line 2'],
  ['[{"task":"Go 1234567890123456789"},{"task":"Go","vars":{"n":[1234567890123456789]}}]', 'item 2'],
  ['task,vars\nGo,"{""n"":1234567890123456789}"', 'row 2'],
])('a number that JSON would round is refused (%#)', (content, where) =>
  expect(read(content)).rejects.toThrow(`started:\n  ${where}: 1234567890123456789 has more digits`),
);

test.each([
  ['tabs', 'id\ttask\tn\n1\t"Blue jug\t1\n2\tCup\t2\n3\ttray of 14"\t3\n'],
  ['tabs and short rows', 'id\ttask\tn\n1\t"Blue jug\n2\tCup\n3\ttray of 14"\n'],
  ['commas', 'task,n\n"Blue jug,1\nCup,2\ntray of 14",3\n'],
  ['text after the second quote', 'task\n"Blue jug\nCup\n14" tray\n'],
  ['a quoted cell below', 'id,task\n1,"Blue jug\n2,"Cup, red"\n'],
  ['one column', 'task\n"Blue jug\nCup\ntray of 14"\n'],
  ['both quotes in one row', 'task\tsize\tn\n"Blue jug\t14"\t3\n'],
])('a stray quote never swallows rows or cells: %s', (_, content) =>
  expect(read(content)).rejects.toThrow('in row 2, the quote before Blue jug'),
);

test.each([
  ['id,task\n1,"Dear Ann,\nthanks, and goodbye"\n', ['Dear Ann,\nthanks, and goodbye']],
  ['id,task\n1,"Hello\nwell, then"\n2,"a ""b""\nc,d"\n', ['Hello\nwell, then', 'a "b"\nc,d']],
  ['id\ttask\n1\t"Mend:\nif (a) {\n\tb();\n}"\n', ['Mend:\nif (a) {\n\tb();\n}']],
  ['task\n"One\nTwo"\n', ['One\nTwo']],
  ['id\ttask\n1\t"Blue" jug\n2\ttray of 14"\n', ['"Blue" jug', 'tray of 14"']],
])('quotes that are meant are kept (%#)', async (content, tasks) =>
  expect(await tasksOf(content)).toEqual(tasks),
);

test.each([
  ['a second header', 'task,price\nA,1\n\ufeff"Task","Price"\nB,2\n', 'row 3 (the header again)'],
  ['a second header in another order', 'task,price\nA,1\nprice,task\n2,B\n', 'row 3 (the header again)'],
  ['a second title', 'May\ntask,price\nA,1\nMay\ntask,price\nB,2\n', 'row 4 (the title again)'],
  ['a total without a task', 'id,task,price\na,A,1\nb,B,2\nTotal,,3\n', 'row 4 (a total)'],
  ['a total with a count', 'id,task,price\na,A,1\nb,B,2\nTOTAL,2,3\n', 'row 4 (a total)'],
  ['a total without a label', 'task,price\nA,1\nB,2\n,3\n', 'row 4 (a total)'],
  [
    'totals where the task is',
    'task;price\nA;1\nSubtotal;1\nB;2\nSubtotal;2\nSumme:;3,00 €\n',
    'row 3 (a total)',
  ],
  ['a row of units', 'id,task,price\n,,EUR\na,A,1\nb,B,2\n', 'row 2 (units)'],
  ['a row of units with words', 'task,price\n(text),[$]\nA,1\nB,2\n', 'row 2 (units)'],
  ['a title in brackets', '[Draft] Orders\ntask,price\nA,1\nB,2\n', undefined],
  ['a title that is JSON', '[2026]\ntask,price\nA,1\nB,2\n', undefined],
  ['a code fence', '```csv\ntask,price\nA,1\nB,2\n```\n', undefined],
])('%s is no task', async (_, content, skipped) => {
  expect([await tasksOf(content), await pricesOf(content)]).toEqual([
    ['A', 'B'],
    [1, 2],
  ]);
  expect((await read(content)).skipped[0]).toBe(skipped);
});

test.each([
  ['task,price\nA,1\ntask,weight\nB,2\n', 'row 3: it is a header with other columns (task, weight)'],
  ['task,price\nA,1\ntask;price\nB;2\n', 'row 3: it is a header with other columns'],
  ['May\ntask,price\nA,1\nJune\ntask,price\nB,2\n', 'row 4: "June" may be the title'],
  ['task,price\nA,1\nB,2\nTotal,9\n', 'row 4: "Total, 9" may be a total or a task'],
  ['task,price\nA,1\nB,2\nTotal for May,3\n', 'row 4: "Total for May, 3" may be a total'],
  ['id,task,price\na,,EUR\nb,B,2\n', 'row 2: it has no task, only "a, EUR"'],
  ['task,name,price\nA,Al,1\n,Total Energies,5\nB,Bo,2\n', 'row 3: it has no task'],
])('a row that may or may not be a task is refused with its text (%#)', (content, why) =>
  expect(read(content)).rejects.toThrow(why),
);

test('a task that only speaks of a total, or is of the kind "task", is run', async () => {
  expect(await tasksOf('id,kind,task,n\n1,task,Total,5\n2,bug,Sum these up,2\n')).toEqual([
    'Total',
    'Sum these up',
  ]);
  expect(await tasksOf('task\nCart\nTotal\n')).toEqual(['Cart', 'Total']);
});
