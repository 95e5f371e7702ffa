import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/basics';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];
const examples = readdirSync(join(ROOT, 'examples'), { recursive: true }).flatMap((name) =>
  name.endsWith('.ts') && !name.includes('node_modules') ? read(`examples/${name}`) : [],
);

test.each(pages)('%s quotes only code that is compiled, and links only to files that exist', (page) => {
  const text = read(page);
  const samples = [...text.matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code);
  expect(samples.filter((code) => !examples.some((example) => example.includes(code)))).toEqual([]);
  const links = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => path);
  expect(links.filter((path) => !existsSync(join(ROOT, dirname(page), path)))).toEqual([]);
});
