// Tells the secrets in settings and variables from the plain values, whose redaction would damage results.
import { existsSync } from 'node:fs';
import { unescape } from 'node:querystring';

export type Named = [name: string, value: string];

const SECRET_NAME =
  /key|token|secret|pass|pwd|auth(?!or(?!i[sz]))|credential|bearer|cookie|signature|webhook|mnemonic|(^|[\W_])(pat|sig|pw|salt)$/i;

/** AUTH_MODE and --token-file say something about a secret, and are none. */
const ABOUT_SECRET = /(file|path|dir|mode|type|method|name|region|host|scopes?)$|^--no-/i;

/** By the last word of a name. */
const PLAIN_NAME = new RegExp(
  '(^|[\\W_])(region|zone|location|locale|lang(uage)?|tz|timezone|host(name)?|domain|port|env(ironment)?|stage|mode|' +
    'level|format|type|method|profile|project|bucket|namespace|cluster|context|(user|db)?name|user|email|database|db|' +
    'schema|table|index|collection|model|version|org(anization)?|owner|repo(sitory)?|branch|team|workspace|tenant|' +
    'agent|accept|file|path|dir(ectory)?|folder|root|toolsets|scopes?|timeout|(project|team|org|tenant|account)[_-]?id)$',
  'i',
);

const PLAIN_VALUES = [
  /^([/~.]|[A-Za-z]:[\\/])/, // a path
  /^([a-z]{1,15}|.{0,7})$/,
  /^(application|text)\//,
  /^[a-z]{2,12}(-[a-z]+){1,2}-?\d(-?[a-z])?$/, // a cloud region or zone
  /^[a-z]{2}[_-][A-Z]{2}(\.[\w-]+)?$/, // a locale
  /^(Africa|America|Asia|Atlantic|Australia|Europe|Pacific|Etc)\/[\w/+-]+$/,
  /^(v?\d+(\.\d+){1,3}|localhost|([a-z\d-]+\.)+[a-z]{2,10})(:\d+)?$/, // a version or a host
  /^\d{4}-\d\d-\d\d$/,
];

const KNOWN_TOKEN =
  /\b(?:(?:sk|pk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sbp_|hf_|ntn_|AKIA|AIza|eyJ)(?=[\w.-]*[\dA-Z])[\w.-]{8,}/g;
const RANDOM = /(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20,}/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const URLS = /\b[a-z][a-z\d+]*:\/\/[^\s"']+/gi;

/** `user:password@`, in a URL or at the start of a connection string. People leave an @ in a password unescaped. */
const LOGIN = /(?:([a-z][a-z\d+]*):\/\/|^|=)([^\s:/@="']*):(?!\/\/)([^\s"]+)@/gi;
/** `name=value`, `name: value`, `"name": "value"` and `--name value`. */
const PAIR =
  /(?=(?<![\w.-])(([\w.-]+)["']?\s*[=:](?!\/\/)\s*|(--?[a-z][\w-]*)\s+(?!-))(?:"([^"]*)"|'([^']*)'|((?:(?:Bearer|Basic|Token) )?[^\s;&"']+)))/gi;

/** Those patterns take quadratic time. */
export const LONGEST_SEARCHED = 4096;

const isPlainName = (name: string) => PLAIN_NAME.test(name.replace(/([a-z])([A-Z])/g, '$1_$2'));
const isSecretName = (name: string) => SECRET_NAME.test(name) && !ABOUT_SECRET.test(name);

/** In a variable or a header, a value is a secret unless its name or its form shows it to be plain. */
export function secretsOfSetting([name, value]: Named): string[] {
  const inside = secretsInside(value);
  if (isSecretName(name)) return [...forms(value), ...inside];
  if (/^[a-z][a-z\d+:]*:\/\/\S+$/i.test(value))
    return [...inside, ...(/^http/i.test(value) ? partsOf(value).flatMap(secretsOfSetting) : [])];
  const plain = PLAIN_VALUES.some((form) => form.test(value)) || (isPlainName(name) && !RANDOM.test(value));
  return plain ? inside : [...forms(value), ...inside];
}

/** These look like secrets by their names or forms, and programs need them. */
const PLAIN_VARIABLE =
  /^(OLD)?PWD$|ASKPASS$|_SOCK$|^GIT_CONFIG_KEY_|^XKB_|KEY(MAP|BOARD|TIMEOUT)|^npm_(package|lifecycle)_|(^|_)(SHA\d*|COMMIT|REV(ISION)?|HASH|ID)$/;
/** The passwords of local databases and of templates. They hide nothing, and are all over a project's text. */
const PLACEHOLDER =
  /^(postgres(ql)?|password|mariadb|mongodb|rabbitmq|minioadmin|change_?me|example|development|localhost|undefined|disabled|true|false|yes|no|on|off|none|null|[01]?)$/i;

export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);

/** An environment is mostly plain, so a value there is a secret only if its name or its form says so. */
export function secretsOfVariable([name, value]: Named): string[] {
  const isPath = /^(~|\.\.?)?\//.test(value);
  const isRandom = /^[\w+/=.-]+$/.test(value) && RANDOM.test(value) && !isPlainName(name);
  // A key in base64 can begin with a slash too.
  const isPlain = PLAIN_VARIABLE.test(name) || isPlaceholder(value) || (isPath && existsSync(value));
  const isSecret = !isPlain && (isSecretName(name) || (isRandom && !isPath));
  // With its name, even a short value is distinct.
  const own = isSecret ? [...forms(value), ...(value.length < 8 ? [`${name}=${value}`] : [])] : [];
  return [...own, ...secretsInside(value.slice(0, LONGEST_SEARCHED))].filter(
    (secret) => !isPlaceholder(secret),
  );
}

export const secretsOfEnvironment = (env: NodeJS.ProcessEnv): string[] =>
  Object.entries(env).flatMap(([name, value = '']) => secretsOfVariable([name, value]));

/** Arguments are mostly packages, paths and switches, so one is a secret only if its flag or its form says so. */
export function secretsOfArguments(args: string[]): string[] {
  return args.flatMap((arg, at) => {
    const before = args[at - 1] ?? '';
    const [, flag, value = arg] = /^(-[\w-]+|\w+)=(.*)$/s.exec(arg) ?? [];
    const name = flag ?? (/^-[\w-]+$/.test(before) && !arg.startsWith('-') ? before : '');
    const random = /^[\w+=-]+$/.test(value) && RANDOM.test(value) && !isPlainName(name);
    return [...(isSecretName(name) || random ? forms(value) : []), ...secretsInside(arg)];
  });
}

/** The secrets that are part of a longer text: a URL, a connection string, JSON or a shell command. */
export function secretsInside(text: string): string[] {
  const logins = [...text.matchAll(LOGIN)].flatMap(([whole, scheme, user, password = '']) => [
    // With its surroundings, even a short password is distinct.
    whole.length < 20 ? whole : `${user}:${password}@`,
    ...(password === scheme ? [] : forms(password)),
  ]);
  const pairs = [...text.matchAll(PAIR)].flatMap(([, lead, name, flag, ...values]) => {
    const value = values.find(Boolean);
    return value && isSecretName((name ?? flag)!)
      ? [...forms(value), ...(value.length < 8 ? [lead + value] : [])]
      : [];
  });
  const inUrls = (text.match(URLS) ?? [])
    .flatMap(partsOf)
    .flatMap(([, part]) => (RANDOM.test(part) || UUID.test(part) ? forms(part) : []));
  return [...logins, ...pairs, ...inUrls, ...(text.match(KNOWN_TOKEN) ?? [])];
}

function partsOf(url: string): Named[] {
  if (!URL.canParse(url)) return [];
  const { username, pathname, searchParams } = new URL(url);
  return [...[username, ...pathname.split('/')].map((part): Named => ['', part]), ...searchParams];
}

/** A server may echo a secret without its scheme, or decoded. */
function forms(value: string): string[] {
  const bare = value.trim().replace(/^(Bearer|Basic|Token) +/i, '');
  const login = /^Basic /i.test(value) ? Buffer.from(bare, 'base64').toString() : '';
  return [value, bare, unescape(bare), login.slice(login.indexOf(':') + 1)];
}
