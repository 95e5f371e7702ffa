// Node 22, PostgreSQL and the peers' packages, installed on first use.
const { execFileSync } = require('node:child_process');
const { existsSync, readFileSync, writeFileSync } = require('node:fs');
const { homedir, tmpdir } = require('node:os');
const { delimiter, join, resolve } = require('node:path');

const BENCH = join(__dirname, '..');
// For root, PostgreSQL runs as "nobody", who cannot read root's home.
const CACHE = process.getuid() === 0 ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const TOOLS = resolve(process.env.BENCH_TOOLS || join(CACHE, 'loopfuse', 'bench-tools'));
const PATH = [join(TOOLS, 'bin'), process.env.PATH].join(delimiter);

const tool = (name) => join(TOOLS, 'bin', name);

/** All that a measured process inherits, so that no key, proxy or tracing setting reaches it. */
const env = { PATH, HOME: homedir(), TMPDIR: tmpdir() };

function install() {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('ANTHROPIC_'));
  // With `nodedir`, an addon that must be compiled uses the headers that came with this Node.
  const env = { ...Object.fromEntries(inherited), PATH, npm_config_nodedir: TOOLS };
  const run = (program, ...args) => execFileSync(program, args, { cwd: BENCH, env, stdio: ['ignore', 2, 2] });

  if (!['node', 'postgres'].map(tool).every(existsSync)) {
    console.error(`Installing Node 22 and PostgreSQL in ${TOOLS} with micromamba. This happens once.`);
    const channel = ['--override-channels', '-c', 'conda-forge'];
    run('micromamba', 'create', '--yes', '--prefix', TOOLS, ...channel, 'nodejs=22', 'postgresql=18');
  }
  const lock = readFileSync(join(BENCH, 'package-lock.json'), 'utf8');
  const installed = join(BENCH, 'node_modules', '.installed-lock.json');
  if (existsSync(installed) && readFileSync(installed, 'utf8') === lock) return;
  run(tool('npm'), 'ci', '--no-audit', '--no-fund');
  writeFileSync(installed, lock);
}

module.exports = { env, install, tool };
