import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loopfuse, project, withModel } from '../support/cli';

const agent = (from) =>
  `import { words } from '${from}'; export default { name: 'paths', model: 'claude-sonnet-5-6', instructions: words };`;

function projectOf(files) {
  const folder = project({});
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

test("an agent file imports through the paths of its project's tsconfig.json, from any working folder", () =>
  withModel(['Done.'], async (model) => {
    const folder = projectOf({
      'tsconfig.json': '{\n// Shared.\n"extends": "./config/base",\n}',
      'config/base.json':
        '{ "compilerOptions": { /* Aliases. */ "paths": { "@/*": ["../gone/*", "../src/*"] } } }',
      'src/agents/agent.ts': agent('@/lib/db'),
      'src/lib/db/index.ts': "export { words } from '@/lib/words.js';",
      'src/lib/words.ts': "export const words: string = 'From an alias.';",
    });
    const { code } = await loopfuse(['run', 'Go.', '--agent', join(folder, 'src/agents/agent.ts')], {
      model,
    });
    expect([code, JSON.stringify(model.requests[0]?.body.system)]).toEqual([
      0,
      expect.stringContaining('From an alias.'),
    ]);
  }));

test('a tsconfig.json that cannot be read is named when an import fails', () =>
  withModel([], async (model) => {
    const cwd = projectOf({
      'tsconfig.json': '{ "extends": "not-installed" }',
      'agent.ts': agent('@/words'),
    });
    const { code, stderr } = await loopfuse(['run', 'Go.', '--agent', 'agent.ts'], { model, cwd });
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/'@\/words'.*tsconfig.json could not be read.*not-installed/),
    ]);
  }));
