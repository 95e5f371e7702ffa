import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/basics';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(join(ROOT, folder), { recursive: true }).flatMap((name) =>
    name.endsWith(ending) && !name.includes('node_modules') ? `${folder}/${name}` : [],
  );
const manual = filesIn('docs', '.md');
const inExamples = filesIn('examples', '.md');
const examples = filesIn('examples', '.ts').map(read);

const prose = (page) => read(page).replace(/```.*?```/gs, '');
const linksOf = (page) =>
  [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));
/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe.each(['README.md', 'CHANGELOG.md', ...manual, ...inExamples])('%s', (page) => {
  test('quotes only code that is compiled', () => {
    const samples = [...read(page).matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code);
    expect(samples.filter((code) => !examples.some((example) => example.includes(code)))).toEqual([]);
  });

  test('links only to files and headings that exist', () => {
    const broken = ({ file, anchor }) =>
      !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor));
    expect(linksOf(page).filter(broken)).toEqual([]);
  });
});

test('the index links to every page of the manual', () => {
  const listed = ['docs/README.md', ...linksOf('docs/README.md').map(({ file }) => file)];
  expect(manual.filter((page) => !listed.includes(page))).toEqual([]);
});
