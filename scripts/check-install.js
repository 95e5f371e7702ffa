// Installs the package in empty projects, from a tarball and from git, with npm and pnpm, and runs an agent file of each kind.
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { promisify } = require('node:util');
const { ScriptedModel } = require('loopfuse/testing');

const root = join(__dirname, '..');
const agent = (
  type = '',
) => `defineAgent({ name: 'sum', model: 'claude-sonnet-5-6', tools: { add: defineTool({
  description: 'Add.', input: z.object({ a: z.number() }), run: ({ a }${type}) => noResults('sum ' + (a + 1)) }) } })`;
const NAMES = '{ defineAgent, defineTool, noResults }';
const esm = (type) =>
  `import ${NAMES} from 'loopfuse'; import { z } from 'zod'; export default ${agent(type)};`;
const cjs = `const ${NAMES} = require('loopfuse'); const { z } = require('zod'); module.exports = ${agent()};`;
const files = (type) => ({
  'a.ts': esm(': { a: number }'),
  'a.js': type === 'module' ? esm() : cjs,
  'a.mjs': esm(),
  'a.cjs': cjs,
});

async function main() {
  const temp = mkdtempSync(join(tmpdir(), 'loopfuse-install-'));
  const script = ({ request, turn }) =>
    turn === 1 ? { calls: [{ name: 'add', input: { a: 1 } }] } : request.messages[2].content[0].content;
  const model = await ScriptedModel.start({ script });
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|TEMPORAL|npm)_/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    LOOPFUSE_HOME: join(temp, 'home'),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: model.apiKey,
  };
  const run = async (cwd, command, ...args) =>
    (await promisify(execFile)(command, args, { cwd, env })).stdout;
  try {
    const tarball = (await run(root, 'npm', 'pack', '--silent', '--pack-destination', temp)).trim();
    const git = `git+${pathToFileURL(root)}#${(await run(root, 'git', 'rev-parse', 'HEAD')).trim()}`;
    const npm = (source) => ['npm', 'install', '--prefer-offline', '--no-audit', source];
    // pnpm runs only the builds that it is told to, and knows a package from git by its commit. The other two are
    // Temporal's. A project sees only the packages that it asked for, so it needs zod too.
    const pnpm = (version) => [
      'npx',
      '--yes',
      `pnpm@${version}`,
      'add',
      `--store-dir=${join(temp, 'store')}`,
      ...[`loopfuse@${git}`, '@swc/core', 'protobufjs'].map((name) => `--allow-build=${name}`),
      git,
      'zod',
    ];
    const ways = [
      ['a tarball', 'module', npm(join(temp, tarball))],
      ['git', 'commonjs', npm(git)],
      ['git with pnpm 10', 'module', pnpm(10)],
      ['git with pnpm 12', 'commonjs', pnpm(12)],
    ];
    // `npm run test:install -- pnpm` tries only the ways with that word.
    for (const [way, type, install] of ways.filter(([way]) => way.includes(process.argv[2] ?? ''))) {
      const project = mkdtempSync(join(temp, 'project-'));
      writeFileSync(join(project, 'package.json'), JSON.stringify({ type }));
      await run(project, ...install);
      const http = type === 'module' ? "(await import('loopfuse/http'))" : "require('loopfuse/http')";
      const program = `console.log(typeof ${http}.chatHandler)`;
      assert.equal(await run(project, process.execPath, `--input-type=${type}`, '-e', program), 'function\n');
      for (const [name, text] of Object.entries(files(type))) {
        writeFileSync(join(project, name), text);
        assert.match(
          await run(project, 'npx', '--no', 'loopfuse', 'run', 'Add.', '--agent', name),
          /^no_results\nsum 2\n/,
        );
        console.log(`ok: ${name} in a ${type} project, from ${way}`);
      }
    }
  } finally {
    await model.close();
    await run(root, process.execPath, 'dist/cli/main.js', 'server', 'stop');
    rmSync(temp, { recursive: true });
  }
}

void main();
