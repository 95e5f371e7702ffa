import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { WORKSPACE_TOOLS } from '../../activities/workspace/tools';
import { isNoResults } from '../../src/agent/define';
import { scratch } from '../support/basics';
import { bubblewrap } from '../support/programs';

function folder(files = {}, settings = {}) {
  const root = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  const use = (name, input) =>
    WORKSPACE_TOOLS[name]
      .run(WORKSPACE_TOOLS[name].input.parse(input), { root, sandbox: false, ...settings })
      .then(
        (result) => (isNoResults(result) ? 'none' : result),
        (error) => `${error.errorClass}: ${error.message} ${error.advice ?? ''}`,
      );
  return { root, use, bytes: (name) => readFileSync(join(root, name)) };
}

const latin = (text) => Buffer.from(text, 'latin1');
const wide = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

test('read gives a range of lines, and a long file in pages that leave nothing out', async () => {
  const lines = Array.from({ length: 3000 }, (_, at) => `line ${at + 1} ${'é'.repeat(20)}`);
  const { use } = folder({ 'a.txt': `\ufeff${lines.join('\r\n')}\r\n`, empty: '', long: 'x'.repeat(2500) });
  expect(await use('read', { file_path: 'a.txt', offset: 2, limit: 1 })).toBe(
    `2\t${lines[1]}\n[Lines 2 to 2 of 3000. To read on, use offset 3.]`,
  );
  const seen = [];
  for (let offset = 1; offset;) {
    const page = await use('read', { file_path: '/workspace/a.txt', offset });
    expect(Buffer.byteLength(page)).toBeLessThan(32_000);
    seen.push(...page.match(/(?<=^\d+\t).*/gm));
    offset = Number(/use offset (\d+)/.exec(page)?.[1]);
  }
  expect(seen).toEqual(lines);
  expect(await use('read', { file_path: 'a.txt', offset: 3001 })).toContain('only 3000 lines');
  expect(await use('read', { file_path: 'empty' })).toBe('[The file is empty.]');
  expect(await use('read', { file_path: 'long' })).toMatch(/x \[and 500 more characters]$/);
});

test('read shows an image, and says what else is not text', async () => {
  const image = readFileSync(join(__dirname, '../../docs/timeline.png'));
  const { use } = folder({ 'a.png': image, 'src/a.bin': latin('a\0b') });
  expect(image.equals(await use('read', { file_path: 'a.png' }))).toBe(true);
  expect(await use('read', { file_path: 'src/a.bin' })).toContain('binary file of 3 bytes');
  expect(await use('read', { file_path: 'src' })).toContain('is a folder');
  expect(await use('write', { file_path: 'a.png/b', content: '' })).toMatch(
    /^validation: Cannot use a.png\/b: a part/,
  );
});

test.each([
  ['CRLF', 'a\r\nb\r\nc', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc'],
  ['mixed line endings', 'a\r\nb\nc\r\nd', 'b', 'b\nb', 'a\r\nb\nb\nc\r\nd'],
  ['a byte order mark', '\ufeffa', 'a', '$&é', '\ufeff$&é'],
  ['Windows-1252', latin('caf\xe9 \x81 a'), 'café', 'thé €', latin('th\xe9 \x80 \x81 a')],
  ['a stray byte', latin('\xc3\xa9 \xff a'), 'é', 'è', latin('\xc3\xa8 \xff a')],
  ['UTF-16', wide('a\r\né'), 'é', '日\n本', wide('a\r\n日\r\n本')],
])('an edit keeps %s', async (_, before, old_string, new_string, after) => {
  const { root, use, bytes } = folder({ a: before });
  chmodSync(join(root, 'a'), 0o755);
  expect(await use('edit', { file_path: 'a', old_string, new_string })).toMatch(/^Edited/);
  expect(bytes('a')).toEqual(Buffer.from(after));
  expect(statSync(join(root, 'a')).mode & 0o777).toBe(0o755);
});

test('an edit of a CRLF file is the same edit as of its LF twin', () => {
  const text = (minLength) =>
    fc.string({ unit: fc.constantFrom('a', 'é', '\n'), minLength, maxLength: minLength + 3 });
  const crlf = (it) => it.replaceAll('\n', '\r\n');
  const { root, use, bytes } = folder();
  return fc.assert(
    fc.asyncProperty(text(8), text(1), text(0), async (rest, old_string, new_string) => {
      const whole = `\n${rest}`;
      writeFileSync(join(root, 'a'), crlf(whole));
      await use('edit', { file_path: 'a', old_string, new_string, replace_all: true });
      expect(bytes('a').toString()).toBe(crlf(whole.replaceAll(old_string, new_string)));
    }),
    { seed: 1 },
  );
});

test.each([
  ['  return total;', /only in spaces or tabs.*3\t\treturn total;/s],
  ['let totl = 0;', /most like it.*2\t\tlet total = 0;/s],
  ['2\t\tlet total = 0;', /Leave out the line numbers/],
  ['total', /2 times, first at lines 2, 3.*replace_all/],
  ['nothing of the kind', /is not in a.js. Read the file/],
  ['', /is empty/],
])('an edit of %j changes nothing, and says why', async (old_string, why) => {
  const code = 'function sum() {\n\tlet total = 0;\n\treturn total;\n}\n';
  const { use, bytes } = folder({ 'a.js': code });
  expect(await use('edit', { file_path: 'a.js', old_string, new_string: 'x' })).toMatch(why);
  expect(bytes('a.js').toString()).toBe(code);
});

test('edits that are made at once are all kept', async () => {
  const { use, bytes } = folder({ a: 'a b c' });
  await Promise.all(
    [...'abc'].map((it) => use('edit', { file_path: 'a', old_string: it, new_string: it.toUpperCase() })),
  );
  expect(bytes('a').toString()).toBe('A B C');
});

describe.each(bubblewrap ? [true, false] : [false])('with sandbox: %s', (sandbox) => {
  test('no file tool leaves the workspace, by a path or by a link, or waits on a pipe', async () => {
    const other = scratch({ secret: 'planted' });
    const { root, use } = folder({}, { sandbox });
    symlinkSync(other, join(root, 'out'));
    symlinkSync(join(other, 'new'), join(root, 'dangling'));
    symlinkSync('..', join(root, 'up'));
    symlinkSync('circle', join(root, 'circle'));
    execFileSync('mkfifo', [join(root, 'pipe')]);
    const above = `${other.split('/').at(-1)}/secret`;
    const paths = [
      join(other, 'secret'),
      `../${above}`,
      `up/${above}`,
      `${root}/../${above}`,
      'no/../out/secret',
    ];
    for (const path of [...paths, 'out/secret', 'out', 'dangling', 'circle', 'pipe', '~/secret'])
      for (const result of [
        await use('read', { file_path: path }),
        await use('write', { file_path: path, content: 'x' }),
        await use('edit', { file_path: path, old_string: 'planted', new_string: 'x' }),
        await use('grep', { pattern: '.', path }),
        await use('glob', { pattern: '*', path }),
      ])
        expect(result).toMatch(/^validation: .*(outside the workspace|in a circle|not a regular file)/);
    expect([await use('grep', { pattern: '.' }), await use('glob', { pattern: '**' })]).toEqual([
      'none',
      'none',
    ]);
    expect([readdirSync(other), readFileSync(join(other, 'secret'), 'utf8')]).toEqual([
      ['secret'],
      'planted',
    ]);
  });

  test('links inside are followed, and a read-only folder is read but not changed', async () => {
    const readOnly = { '/skills/one': scratch({ 'SKILL.md': 'skill' }) };
    const { use, bytes } = folder({ 'src/a': 'a' }, { sandbox, readOnly });
    await use('bash', { command: 'ln -s "$PWD/src" whole; ln -s src/a near' });
    await use('write', { file_path: 'whole/new/b', content: 'b' });
    expect([bytes('src/new/b').toString(), await use('read', { file_path: 'near' })]).toEqual(['b', '1\ta']);
    expect(await use('read', { file_path: '/skills/one/SKILL.md' })).toBe('1\tskill');
    expect(await use('grep', { pattern: 'skill', path: '/skills/one', glob: './*.md' })).toMatch(
      /SKILL.md:1:skill$/,
    );
    expect(await use('write', { file_path: '/skills/one/a', content: '' })).toContain('read-only');
  });

  test('searches honour .gitignore, unless they name what it ignores', async () => {
    const names = ['.git/a.ts', '.github/a.ts', 'a.ts', 'built/a.ts', 'src/a.log', 'src/b.ts', 'src/it/c.js'];
    const files = Object.fromEntries(names.map((name) => [name, "one\r\nit's -Two\r\n"]));
    const { use } = folder({ ...files, '.gitignore': 'built/\n*.log\n', bin: 'one\0' }, { sandbox });
    expect(await use('glob', { pattern: '*.ts' })).toBe('.github/a.ts\na.ts\nsrc/b.ts');
    expect(await use('glob', { pattern: '/workspace/src/**' })).toBe('src/b.ts\nsrc/it/c.js');
    expect(await use('glob', { pattern: 'it/*.{js,ts}', path: 'src' })).toBe('src/it/c.js');
    expect(await use('glob', { pattern: 'built/*' })).toBe('built/a.ts');
    expect(await use('grep', { pattern: "'s -two$", ignore_case: true, glob: '*.js', context: 1 })).toBe(
      "src/it/c.js-1-one\nsrc/it/c.js:2:it's -Two",
    );
    expect(
      await use('grep', { pattern: 'one', output_mode: 'files_with_matches', offset: 1, limit: 2 }),
    ).toBe('a.ts\nsrc/b.ts\n[Results 2 to 3 of 4. For more, use offset 3.]');
    expect(await use('grep', { pattern: '-T', path: 'a.ts', output_mode: 'count' })).toBe('a.ts:1');
    expect(await use('grep', { pattern: '(' })).toMatch(/^validation: .*'\(': /);
  });

  test('searches take files and names as they come, and no settings of git have a say', async () => {
    const { root, use } = folder(
      {
        '.gitattributes': '* binary\n',
        '.gitignore': 'out\n',
        '[id]/a\nb': '\ufeffÉté 1\r\n\r\n2\r\n',
        ':c': `3${'x'.repeat(600)}`,
        'inner/d': '4',
        'out/e': '5',
        bin: '6\0',
        empty: '',
      },
      { sandbox },
    );
    for (const repository of [root, join(root, 'inner')]) {
      execFileSync('git', ['init', '-q', repository]);
      writeFileSync(join(repository, '.git/config'), 'not even valid');
      writeFileSync(join(repository, '.git/info/exclude'), '*');
    }
    expect(await use('glob', { pattern: '!.git*' })).toMatch(/^:c\n.*bin\nempty\ninner\/d$/s);
    expect(await use('grep', { pattern: '^été \\d$|^2', path: '[id]', ignore_case: true })).toBe(
      '[id]/a\nb:1:Été 1\n[id]/a\nb:3:2',
    );
    expect(await use('grep', { pattern: '^$' })).toBe('[id]/a\nb:2:');
    expect(await use('grep', { pattern: '3', path: ':c' })).toMatch(/^:c:1:3x{499} \[The line goes on.]$/);
    expect(await use('grep', { pattern: '[4-6]' })).toBe('inner/d:1:4');
    for (const path of ['out', 'out/e'])
      expect(await use('grep', { pattern: '5', path, literal: true })).toBe('out/e:1:5');
  });

  test("a command's result ends with how it went", async () => {
    const { use } = folder({}, { sandbox });
    expect(await use('bash', { command: 'echo no; exit 2' })).toBe('no\n[Exit code 2]');
    expect(await use('bash', { command: 'sleep 600', timeout_seconds: 0.05 })).toMatch(
      /^\[Stopped: .* 0.05 s/,
    );
    expect(await use('bash', { command: '#'.repeat(200_000) })).toMatch(/^validation: .*120 KB/);
  });
});

test('a pattern that backtracks does not hang the worker', async () => {
  const { use } = folder({ ['a'.repeat(200)]: `${'a'.repeat(5000)}!` });
  expect(await use('grep', { pattern: '^(a+)+$' })).toBe('none');
  expect(await use('glob', { pattern: `${'*a'.repeat(20)}b` })).toContain('takes too long');
});

test('a search without git says what to install', async () => {
  const { use } = folder({ a: 'a' });
  const env = jest.replaceProperty(process, 'env', { PATH: scratch() });
  expect(await use('glob', { pattern: '*' }).finally(() => env.restore())).toContain('install git');
});
