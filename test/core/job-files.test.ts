import { join } from 'node:path';
import { z } from 'zod';
import { readItemFile } from '../../cli/job/file';
import { varsOfCells } from '../../src/agent/cell-vars';
import { scratch } from '../support/basics';

const read = (name, content) => readItemFile(join(scratch({ [name]: content }), name));

const ITEMS = [
  { id: 'a', task: 'Say "hi", Zoë;\nthen stop', vars: { city: 'Köln' } },
  { id: 'b', task: 'Go', vars: { city: '' } },
];
const table = (by, end = '\n') =>
  [
    ['id', 'task', 'city'],
    ['a', `"Say ""hi"", Zoë;${end}then stop"`, 'Köln'],
    ['b', 'Go', ''],
  ]
    .map((cells) => cells.join(by) + end)
    .join('');
const lines = ITEMS.map((item) => JSON.stringify(item));

test.each([
  ['commas', 't.csv', table(',')],
  ['semicolons, a byte order mark and Windows line ends', 't.csv', `\ufeff${table(';', '\r\n')}`],
  ['tabs', 't.tsv', table('\t')],
  ["Excel's hint", 't.csv', `sep=;\n${table(';')}`],
  ['a title, and rows that look empty', 't.csv', `Tasks for May,,\n,,\n${table(',')},,\n\n`],
  ['capitals in the header', 't.csv', table(',').replace('id,task', 'ID, Task ')],
  ['JSON Lines', 't.jsonl', `\ufeff${lines.join('\r\n\r\n')}`],
  ['a JSON list', 't.json', JSON.stringify(ITEMS, null, 2)],
])('a file with %s gives the same items', async (_, name, content) => {
  expect((await read(name, content)).items).toEqual(ITEMS);
});

test.each([
  ['t.csv', 'id,prompt\n1,Go\n', 'one of them must be "task"'],
  ['t.csv', '1,bug,Mend it\n2,task,Do it\n3,bug,Mend that\n', 'one of them must be "task"'],
  ['t.csv', 'id,task\n1,Go, now\n', 'row 2: it has more cells'],
  ['t.csv', 'id,task\n1,Go\n2,"Stop\n3,Go\n', 'a quote in row 3 is never closed'],
  ['t.csv', 'id,task\n1,Go\n\n1,Stop\n', 'row 4: the id "1" is also that of row 2'],
  ['t.csv', Buffer.from('task\nZoë\n', 'latin1'), 'save it as "CSV UTF-8"'],
  ['t.json', '[\n{"task":"Go"}\n{"task":"Go"}\n]', 'comma expected at line 3'],
  ['t.csv', '', 'There are no tasks'],
  ['t.jsonl', '{"task":"Go"}\n{"task":\n{"id":3}\n', /line 2: it is not JSON.*line 3: it has no "task"/s],
  ['t.jsonl', '{"task":"Go"}\n'.repeat(100_001), 'up to 100,000 items'],
])('a bad %s is refused with its cause (%#)', (name, content, cause) =>
  expect(read(name, content)).rejects.toThrow(cause),
);

test("the agent's schema decides what a cell means", async () => {
  const schema = z.object({
    zip: z.string(),
    orderTotal: z.number(),
    vip: z.boolean(),
    note: z.string().optional(),
  });
  const meant = (total) => varsOfCells(schema, { zip: '007', 'Order total': total, VIP: 'FALSE', note: '' });
  for (const total of ['1234.5', '1234,5', '1,234.5', '1.234,5', '1\u00a0234,5'])
    expect(await meant(total)).toEqual({ zip: '007', orderTotal: 1234.5, vip: false });
  await expect(meant('1,234')).rejects.toThrow('write 1234 or 1.2340');
});
