// What a command sees of the machine, as bubblewrap's arguments. Whatever is not named here does not exist for it.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { MB, WORKSPACE, type Limits, type SandboxSettings } from './settings';

/** Not all of /usr: applications live in /usr/src and /usr/app, and settings with tokens in /usr/local/etc. */
const PROGRAMS = [
  ...['', '/usr', '/usr/local'].flatMap((prefix) =>
    ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share'].map((it) => `${prefix}/${it}`),
  ),
  '/usr/local/go',
];

/** What programs need of /etc to start, and to check certificates. */
const PUBLIC_SETTINGS = [
  ...['alternatives', 'ld.so.cache', 'ld.so.conf', 'ld.so.conf.d', 'os-release', 'debian_version'],
  ...['protocols', 'services', 'mime.types', 'terminfo', 'fonts', 'crypto-policies', 'ca-certificates'],
  ...['ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf', 'pki/ca-trust', 'pki/tls/certs', 'pki/tls/cert.pem'],
  ...['maven/m2.conf', 'maven/logging'],
].map((name) => `/etc/${name}`);

const HOME = '/tmp/home';
const NODE = '/opt/node';

/** These stand in for the machine's own. */
export const OWN_FILES = {
  '/etc/passwd': `agent:x:1000:1000:agent:${HOME}:/bin/bash\n`,
  '/etc/group': 'agent:x:1000:\n',
  '/etc/hosts': '127.0.0.1 localhost workspace\n::1 localhost\n',
};

const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/go/bin';

/** Nobody is there to answer a prompt, and git will not commit without an address. */
const UNATTENDED = {
  LANG: 'C.UTF-8',
  TERM: 'dumb',
  GIT_TERMINAL_PROMPT: '0',
  EMAIL: 'agent@workspace.invalid',
};

const isSystem = (path: string) => PROGRAMS.some((folder) => path.startsWith(`${folder}/`));
const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

/** The worker's Node, as a command finds it. */
export const nodeInside = (): string => (isSystem(process.execPath) ? process.execPath : `${NODE}/bin/node`);

/** Node may be installed in a home folder, so only its own parts are shown, and under another name. */
function nodeMounts(): string[] {
  if (isSystem(process.execPath)) return [];
  const prefix = dirname(dirname(process.execPath));
  const libraries = namesIn(join(prefix, 'lib')).filter((name) => /\.so(\.|$)/.test(name));
  const parts = ['include/node', 'lib/node_modules/npm', ...libraries.map((name) => `lib/${name}`)];
  return [
    ['--ro-bind', process.execPath, nodeInside()],
    ...parts.map((part) => ['--ro-bind-try', join(prefix, part), `${NODE}/${part}`]),
    ...['npm', 'npx'].map((it) => [
      '--symlink',
      `../lib/node_modules/npm/bin/${it}-cli.js`,
      `${NODE}/bin/${it}`,
    ]),
  ].flat();
}

function systemMounts(root: string): string[] {
  const java = namesIn('/etc').flatMap((name) => (/^java(-|$)/.test(name) ? `/etc/${name}` : []));
  const programs = PROGRAMS.filter((path) => existsSync(path)).flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path],
  );
  // The worker may itself be installed among the programs.
  const own = [process.cwd(), homedir(), tmpdir(), dirname(root)]
    .flatMap((path) => (existsSync(path) ? realpathSync(path) : []))
    .filter(isSystem);
  return [
    ...programs,
    ...[...PUBLIC_SETTINGS, ...java].flatMap((path) => ['--ro-bind-try', path, path]),
    ...own.flatMap((path) => ['--size', '4096', '--tmpfs', path]),
    ...nodeMounts(),
  ];
}

/** `firstFile` is the descriptor of the first of `OWN_FILES`. The others follow it. */
export function viewOf(
  { root, readOnly = {}, hidden = [], env }: SandboxSettings,
  limits: Limits,
  firstFile: number,
): string[] {
  const node = dirname(nodeInside());
  const PATH = SYSTEM_PATH.split(':').includes(node) ? SYSTEM_PATH : `${node}:${SYSTEM_PATH}`;
  const variables = { PATH, HOME, USER: 'agent', ...UNATTENDED, ...env };
  return [
    ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--new-session'],
    // When the first process ends, the kernel ends the rest, and only then does bubblewrap exit.
    ['--as-pid-1', '--die-with-parent'],
    ['--uid', '1000', '--gid', '1000', '--hostname', 'workspace'],
    systemMounts(root),
    ...Object.keys(OWN_FILES).map((path, at) => ['--ro-bind-data', `${firstFile + at}`, path]),
    ['--proc', '/proc', '--dev', '/dev', '--size', `${256 * MB}`, '--tmpfs', '/dev/shm'],
    ['--size', `${limits.temporaryBytes}`, '--tmpfs', '/tmp', '--dir', HOME, '--symlink', '/tmp', '/var/tmp'],
    ['--bind', root, WORKSPACE, '--chdir', WORKSPACE],
    ...Object.entries(readOnly).map(([inside, outside]) => ['--ro-bind', outside, inside]),
    // A device that is bound in this way cannot be opened.
    ...hidden.map((path) => ['--ro-bind', '/dev/null', `${WORKSPACE}/${path}`]),
    ['--remount-ro', '/dev', '--remount-ro', '/proc', '--remount-ro', '/', '--clearenv'],
    ...Object.entries(variables).map((variable) => ['--setenv', ...variable]),
  ].flat();
}

/** Without a sandbox, a command has the worker's programs, and still none of its other variables. */
export const plainVariables = (home: string): Record<string, string> => ({
  PATH: `${process.env.PATH ?? SYSTEM_PATH}:${dirname(process.execPath)}`,
  HOME: home,
  ...UNATTENDED,
});
