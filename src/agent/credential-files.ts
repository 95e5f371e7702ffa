// Which files hold credentials, and the secrets that are in them.
import { closeSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { parse as parseEnv } from 'dotenv';
import {
  isPlaceholder,
  LONGEST_SEARCHED,
  secretsInside,
  secretsOfSetting,
  secretsOfVariable,
} from './find-secrets';

const anyOf = (...names: string[]) => new RegExp(`(^|/)(${names.join('|')})$`, 'i');

const DOTENV = anyOf('\\.env([._~-][^/]*)?', '[^/]+\\.env', '\\.envrc', '\\.flaskenv', '\\.dev\\.vars');
/** A template is meant to be read, and so is code such as `.env.d.ts`. */
const TEMPLATE =
  /(^|[/._-])(example|sample|template|tpl|dist|defaults|schema)(\.[a-z]+)?$|\.([cm]?[jt]s|md)$/i;

/** In a home folder, where they are looked for by name. */
export const HOME_CREDENTIALS = [
  ...['.netrc', '_netrc', '.pgpass', '.my.cnf', '.pypirc', '.git-credentials', '.vault-token', '.s3cfg'],
  ...[
    '.aws/credentials',
    '.docker/config.json',
    '.kube/config',
    '.gem/credentials',
    '.cargo/credentials.toml',
  ],
  ...[
    '.config/gh/hosts.yml',
    '.config/gcloud/application_default_credentials.json',
    '.config/rclone/rclone.conf',
  ],
  ...['.config/temporalio/temporal.toml', '.cache/huggingface/token', '.terraform.d/credentials.tfrc.json'],
  ...['.claude/.credentials.json', '.codex/auth.json'],
];

const CREDENTIALS = anyOf(
  ...HOME_CREDENTIALS.map((path) => path.replaceAll('.', '\\.')),
  '\\.ssh/(?!config$|known_hosts|authorized_keys)[^/]+(?<!\\.pub)',
  '\\.(gnupg|secrets)/.+',
  'id_(rsa|dsa|ecdsa|ed25519)(_sk)?',
  '[^/]+\\.(key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfstate(\\.backup)?)',
  '\\.?(secrets?|credentials)([._-][\\w-]+)?\\.(json|ya?ml|toml|ini|txt|properties|tfvars)',
  '\\.?(secrets|credentials)',
  '(client_secret|service[_-]?account)[^/]*\\.json',
  '\\.htpasswd',
  'kubeconfig',
);

/** Settings that are worth reading, and that may have a token among them. */
export const HOME_SETTINGS = [
  '.npmrc',
  '.yarnrc.yml',
  '.gitconfig',
  '.bashrc',
  '.zshrc',
  '.profile',
  '.bash_profile',
];
const SETTINGS = anyOf(
  ...HOME_SETTINGS.map((path) => path.replaceAll('.', '\\.')),
  ...[
    '\\.git/config',
    '\\.?mcp\\.json',
    'auth\\.json',
    '[^/]+\\.tfvars',
    'gradle\\.properties',
    'pip\\.conf',
  ],
);

/** A key under any name: as a file of its own, after certificates, or in a service account's JSON. */
const PRIVATE_KEY = /^-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\r?$|"private_key"\s*:\s*"-----BEGIN/m;
const MAY_BE_KEY = /^\s*(-----BEGIN |\{|Bag Attributes|#)/;
const DOCUMENT = /\.(md|[cm]?[jt]sx?|py|rb|sh)$/i;

const MOST_BYTES = 256 * 1024;

/** The start of a regular file. Anything else, such as a pipe, could block. */
export function textOf(path: string, bytes = MOST_BYTES): string | undefined {
  let file;
  try {
    if (!statSync(path).isFile()) return undefined;
    file = openSync(path, 'r');
    const buffer = Buffer.allocUnsafe(bytes);
    return buffer.toString('utf8', 0, readSync(file, buffer));
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** A path, and the one that its links lead to. */
function namesOf(path: string): string[] {
  try {
    return [path, realpathSync(path)].map((name) => name.replaceAll('\\', '/'));
  } catch {
    return [path];
  }
}

const isNamedAsCredentials = (path: string) =>
  (DOTENV.test(path) || CREDENTIALS.test(path)) && !TEMPLATE.test(path);

export const isTemplate = (path: string): boolean => DOTENV.test(path) && TEMPLATE.test(path);

/** By its name alone, which is cheap enough for every file of a project. */
export const mayHoldSecrets = (path: string): boolean =>
  isNamedAsCredentials(path) || SETTINGS.test(path) || path.endsWith('.pem');

/** A file that is there to hold credentials, so that nothing of it is shown. */
export function isCredentialFile(path: string): boolean {
  const text = textOf(path, 16 * 1024);
  if (text === undefined) return false;
  const isKey =
    (path.endsWith('.pem') || (MAY_BE_KEY.test(text) && !DOCUMENT.test(path))) && PRIVATE_KEY.test(text);
  return isKey || namesOf(path).some(isNamedAsCredentials);
}

/** The values that are to be hidden wherever they turn up. */
export function secretsOfFile(path: string): string[] {
  const text = textOf(path) ?? '';
  const lines = text.split(/\r?\n/).map((line) => line.trim().slice(0, LONGEST_SEARCHED));
  const found = lines.flatMap(secretsInside);
  if (namesOf(path).some((name) => DOTENV.test(name))) found.push(...secretsOfDotenv(text));
  else if (isCredentialFile(path)) found.push(...lines.flatMap(unnamedSecrets));
  // What `$TOKEN` or `${TOKEN}` stands for is elsewhere.
  return found.filter((secret) => !isPlaceholder(secret) && !/^\$\{?[A-Z_]+\}?$|^\$\(/.test(secret));
}

function secretsOfDotenv(text: string): string[] {
  return Object.entries(parseEnv(text)).flatMap((variable) => {
    const [, value] = variable;
    // A title or a phrase is likely to be in the project's own text too.
    const isWords = /^[a-z]+([ _-][a-z]+)*$/i.test(value) && !/[a-z][A-Z].*[a-z][A-Z]/.test(value);
    return [
      ...secretsOfVariable(variable),
      ...(isWords || value.length > LONGEST_SEARCHED ? [] : secretsOfSetting(variable)),
      ...(value.includes('\n') ? value.split('\n').flatMap(unnamedSecrets) : []),
    ];
  });
}

/** The passwords of `.netrc` and `.pgpass`, the lines of a key, and a token on its own. */
function unnamedSecrets(line: string): string[] {
  const password = /\bpassword\s+([^\s=:]\S*)/.exec(line) ?? /^[^:\s]+:[\d*]+:[^:]*:[^:]*:(.+)$/.exec(line);
  const tokens = line.replaceAll('\\n', ' ').match(/[\w+/=.-]{20,}/g) ?? [];
  return [
    ...(password?.slice(1) ?? []),
    ...tokens.filter((token) => /\d/.test(token) && /[a-z]/i.test(token) && !/\.[a-z]{2,}(\/|$)/.test(token)),
  ];
}
