import { rmSync, truncateSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Attachments, typedPath } from '../../cli/input/attach';
import { jsonObject } from '../../cli/input/json';
import { scratch } from '../support/basics';
import { splitContent } from '../../src/client/attachments';
import { fitContent } from '../../src/client/given-files';
import { MB, pdf, png, text } from '../support/files';

test.each(['{"a":"it’s"}', '\ufeff { "a": "it’s", }\r\n'])('%j is read as JSON', (typed) =>
  expect(jsonObject(typed)).toEqual({ a: 'it’s' }),
);

test.each([
  ['{id:c-42}', 'your shell may have removed'],
  ['id:c-42', 'your shell may have removed'],
  ["{'id': 'c-42'}", 'not single ones'],
  ['{“id”: “c-42”}', 'curly quotes'],
  ["'{id:c-42}'", 'cmd.exe'],
  ['{"id": "c-42"', 'close brace expected at line 1, column 14'],
  ['id=c-42', 'It is not JSON'],
  ['', 'It is not JSON'],
  ['["c-42"]', 'not an object'],
  ['{"ids": [12345678901234567891]}', 'too long to keep exactly'],
])('%j is refused with its cause', (typed, cause) => expect(() => jsonObject(typed)).toThrow(cause));

describe('files to attach', () => {
  const folder = scratch({ 'notes.txt': 'Text.', 'empty.png': '', 'huge.png': '' });
  afterAll(() => rmSync(folder, { recursive: true }));
  const at = (name) => join(folder, name);
  truncateSync(at('huge.png'), 3000 * MB);
  writeFileSync(at('photo.jpg'), png());
  writeFileSync(at('bill.pdf'), pdf(1));
  writeFileSync(at('book.xlsx'), 'PK\x03\x04\0');

  test('go by their bytes, and come before the text', async () => {
    const given = new Attachments(['photo.jpg', 'bill.pdf', 'notes.txt'].map(at)).with('Look.');
    expect(splitContent('task', await fitContent('task', given)).content).toMatchObject([
      { type: 'image', source: { mediaType: 'image/png' } },
      { type: 'document', title: 'bill.pdf', source: { mediaType: 'application/pdf' } },
      { type: 'document', title: 'notes.txt', source: { type: 'text', data: 'Text.' } },
      text('Look.'),
    ]);
    expect(new Attachments().with('Look.')).toBe('Look.');
  });

  test.each([
    [['gone.png'], 'there is no file at'],
    [['.'], 'it is a folder'],
    [['empty.png'], 'it is empty'],
    [['book.xlsx'], 'it is an Office file'],
    [['huge.png'], 'an image may take 50 MB and a PDF 5 MB, and this takes 3000 MB'],
  ])('%j are refused by name', (names, cause) =>
    expect(() => new Attachments(names.map(at))).toThrow(`Cannot attach ${at(names[0])}: ${cause}`),
  );

  test('may be dropped on the terminal', () =>
    expect(["'my shot.png'", 'my\\ shot\\ \\(1\\).png', '~/a.png'].map(typedPath)).toEqual([
      'my shot.png',
      'my shot (1).png',
      `${homedir()}/a.png`,
    ]));
});
