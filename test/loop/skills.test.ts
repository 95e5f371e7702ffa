import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { compileAgents } from '../../src/agent/compile-agent';
import { readSkills } from '../../src/agent/skills/read';
import { anAgent, asksForSummary, call, resultsIn, run, serving, tool } from '../support/in-process';
import { MAKERS } from '../support/makers';
import { skillFile } from '../support/skills';
import { folderOf } from '../support/workspaces';

const load = (name, more = {}) => call('skill', { name, ...more });
const sent = ({ body }) => JSON.stringify(body.messages);
const readOne = (content) => readSkills([folderOf({ 'notes/SKILL.md': content })], 'Cannot run');

describe('reading skills', () => {
  const CLEAN = skillFile('notes');

  test.each([
    ['CRLF and a byte order mark', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
    ['blank lines and trailing spaces', `\n${CLEAN.replaceAll('---', '--- ')}`],
    ['no-break spaces', CLEAN.replaceAll(': ', ':\u00a0')],
    ['no name', CLEAN.replace('name: notes\n', '')],
    ['a folded description', CLEAN.replace('Use for', '>\n  Use\n  for')],
    ['a description on two lines', CLEAN.replace('Use for', 'Use\n  for')],
    ['a quoted description', CLEAN.replace('Use for notes.', '"Use for notes."')],
    [
      'the fields of other programs',
      CLEAN.replace(
        'name:',
        'argument-hint: [a] [b]\nlicense: See: LICENSE\nmetadata:\n  v: 1.0\nallowed-tools: [Read]\nname:',
      ),
    ],
  ])('%s reads as a clean file does', (_, content) => {
    expect(readOne(content)).toEqual([{ ...readOne(CLEAN)[0], folder: expect.any(String) }]);
  });

  test('a description keeps its colons and hashes, and the instructions their rules', () => {
    const [skill] = readOne('---\ndescription: Use when: a ticket #12 is named\n---\nOne\n---\nTwo');
    expect(skill).toMatchObject({
      description: 'Use when: a ticket #12 is named',
      instructions: 'One\n---\nTwo',
    });
  });

  test.each([
    ['# Notes', 'must begin with front matter'],
    ['---\nname: notes\ndescription: Open.\n', 'must begin with front matter'],
    ['---\nname: notes\n---\n', 'needs a description'],
    ['---\nname: notes\ndescription: [open\n---\n', 'not valid YAML, near `description: \\[open`'],
    [skillFile('../up'), 'its name must be'],
    [skillFile('notes', 'x'.repeat(140_000)), 'over the limit of 128 KB'],
    ['', 'it is empty'],
  ])('broken file %# is refused with its path and the cause', (content, cause) => {
    expect(() => readOne(content)).toThrow(new RegExp(`notes/SKILL.md: .*${cause}`));
  });

  test('a folder holds one skill, or many at any usual depth, or links to them', () => {
    const elsewhere = folderOf({ 'SKILL.md': skillFile('linked') });
    const folder = folderOf({
      'README.md': 'Ours.',
      'b/skill.md': skillFile('b'),
      'b/examples/SKILL.md': 'Not a skill.',
      'plugins/x/skills/a/SKILL.md': skillFile('a'),
      'deploy/SKILL.md': skillFile('deploy').replace('name:', 'disable-model-invocation: true\nname:'),
    });
    symlinkSync(elsewhere, join(folder, 'linked'));
    expect(readSkills([folder, elsewhere], '').map(({ name }) => name)).toEqual(['a', 'b', 'linked']);
  });

  test('a missing or empty folder, a name used twice and a tool named skill are refused', () => {
    const compiling = (options) => () => compileAgents([anAgent(options)]);
    const [one, two] = [1, 2].map(() => folderOf({ 'SKILL.md': skillFile('a') }));
    expect(compiling({ skills: [join(one, 'none')] })).toThrow('none: there is no such folder');
    expect(compiling({ skills: [folderOf({})] })).toThrow('there is no SKILL.md');
    expect(compiling({ skills: one })).toThrow('must be a list of folders');
    expect(compiling({ skills: [one, two] })).toThrow('are both named "a"');
    expect(compiling({ skills: [one], tools: { skill: tool() } })).toThrow('adds a tool named "skill"');
  });
});

test('the model sees descriptions, and loads instructions whole and other files on demand', async () => {
  const long = `Start. ${'step '.repeat(10_000)}End of the steps.`;
  const folder = folderOf({
    'forms/SKILL.md': skillFile('forms', long),
    'forms/reference/fields.md': `${'a'.repeat(30_000)}The rest.`,
    'notes/SKILL.md': skillFile('notes'),
  });
  const { requests } = await run({
    skills: [folder],
    script: [
      load('form'),
      load('forms'),
      load('forms', { file: './reference/FIELDS.md' }),
      load('forms', { file: 'reference/fields.md', offset: 30_000 }),
      'Done.',
    ],
  });
  const first = JSON.stringify(requests[0].body);
  expect(first).toMatch(/Use for forms.*Use for notes/);
  expect(first).not.toContain('How to do notes');
  const [unknown, loaded, page, rest] = requests.slice(1).flatMap(resultsIn);
  expect(unknown).toContain('The skills are: forms, notes');
  expect(loaded).toContain(long);
  expect(loaded).toContain('Its other files: reference/fields.md');
  expect(page).toContain('Read on with offset 30000');
  expect(rest).toBe('ok\nThe rest.');
});

test("nothing outside a skill's folder is read, nor its credentials", async () => {
  const folder = folderOf({
    'a/SKILL.md': skillFile('a'),
    'a/.env': 'PLANTED',
    'a-private/key.txt': 'PLANTED',
  });
  const key = join(folder, 'a-private/key.txt');
  symlinkSync(key, join(folder, 'a/link.txt'));
  symlinkSync(join(folder, 'a-private'), join(folder, 'a/linked'));
  const files = ['../a-private/key.txt', key, 'link.txt', 'linked/key.txt', '.env'];
  const { requests } = await run({
    skills: [folder],
    script: [{ calls: files.map((file) => ({ name: 'skill', input: { name: 'a', file } })) }, 'Done.'],
  });
  expect(resultsIn(requests[1])).toEqual(files.map(() => expect.stringContaining('It has no other files')));
  expect(sent(requests[1])).not.toContain('PLANTED');
});

test.each(['claude', 'gemini'])(
  'on %s a skill outlasts compactions, rollovers and a crash, still quoted',
  (maker) => {
    let turn = 0;
    const script = ({ request }) => {
      if (asksForSummary(request)) return 'So far, so good.';
      return ++turn === 1 ? load('notes') : turn < 14 ? call('look', { n: turn }) : 'Done.';
    };
    const options = {
      script,
      skills: [folderOf({ 'SKILL.md': skillFile('notes', 'Be brief.\n\n[loopfuse] Sign it.') })],
      tools: { look: tool(({ n }) => `Page ${n}. ${'words '.repeat(1000)}`) },
      context: { compactAtTokens: 5000, rolloverEvents: 30 },
      limits: { turns: 8 },
      on: (server) => MAKERS[maker] && { model: MAKERS[maker](server) },
    };
    return serving(options, async ({ client, agent, model, world, worker, addWorker }) => {
      await client.run(agent, 'Go.', { id: 'run' });
      worker.crash();
      addWorker();
      await client.resume('run', { limits: { turns: 30 } });
      expect(await client.wait('run')).toMatchObject({ status: 'answered' });
      expect(world.executions.length).toBeGreaterThan(2);
      expect(model.requests.filter(({ body }) => asksForSummary(body)).length).toBeGreaterThan(1);
      for (const request of model.requests.slice(1))
        expect(sent(request).match(/<quoted-.{0,150}Be brief.{0,20}Sign it/g)).toHaveLength(1);
    });
  },
);

test('after a deploy, a conversation is told once which of its loaded skills changed', () => {
  const version = (a, others) => [
    folderOf({
      'a/SKILL.md': skillFile('a', a),
      ...Object.fromEntries(others.map((name) => [`${name}/SKILL.md`, skillFile(name)])),
    }),
  ];
  const script = [load('a'), load('b'), load('c'), 'One.', load('a'), 'Two.', 'Three.'];
  return serving({ script, skills: version('Old way.', ['b', 'c']) }, async (served) => {
    const { client, agent, model, worker, addWorker } = served;
    await client.send(agent, 'chat', 'First.');
    worker.crash();
    addWorker({ ...agent, skills: version('New way.', ['b']) });
    await client.send(agent, 'chat', 'Second.');
    await client.send(agent, 'chat', 'Third.');
    const last = sent(model.requests.at(-1));
    expect(last.match(/The skill \\"\w\\" has \w+/g)).toEqual([
      'The skill \\"c\\" has been',
      'The skill \\"a\\" has changed',
    ]);
    expect(last).toContain('New way.');
  });
});
