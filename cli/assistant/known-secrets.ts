// The secrets that lie around a folder, so that they can be taken out of whatever a tool gives back.
import { readdir, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { secretsOfEnvironment, secretsOfVariable } from '../../src/agent/find-secrets';
import { REDACTED, redactor } from '../../src/agent/secrets';
import { setting } from '../../src/environment';
import {
  HOME_CREDENTIALS,
  HOME_SETTINGS,
  isCredentialFile,
  isTemplate,
  mayHoldSecrets,
  secretsOfFile,
  textOf,
} from '../../src/agent/credential-files';

/** The nearest come first. A search of a whole home folder must not hold up each call. */
const MOST_FOLDERS = 2000;
/** A shorter one could be in any output by chance. */
const SHORTEST_FILE = 12;
const NOT_SEARCHED = /^(node_modules|\.git|\.venv|venv|__pycache__|\.cache|target|vendor)$/;

/** Forms that no ordinary text has, so they need not be known beforehand. */
const TOKEN =
  /\b(?=[\w-]*\d)(?:(?:sk-(?:ant|proj|svcacct|or)-|[sr]k_live_|whsec_|github_pat_|glpat-|xox[abprs]-)[\w-]{20,}|(?:gh[pousr]|npm|hf)_[A-Za-z\d]{30,}|sk-[A-Za-z\d]{32,}|AIza[\w-]{35}|A[KS]IA[A-Z\d]{16}\b)/g;
const KEY_BODY =
  /(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])+)[A-Za-z\d+/]{40}(?:[A-Za-z\d+/=\s]|\\[rn])*/g;

const home = () => setting('HOME') ?? homedir();
const entriesOf = (folder: string) => readdir(folder, { withFileTypes: true }).catch(() => []);

export class KnownSecrets {
  /** Nothing is forgotten, since a file that has been moved still holds its secrets. */
  private readonly values = new Set(secretsOfEnvironment(process.env));
  /** Whole credential files, to know one that is printed without being named. */
  private readonly texts = new Set<string>();

  constructor(private readonly folder: string) {}

  /** Reads the credential files in the folder, above it, and in the home folder, and gives their paths. */
  async learn(): Promise<string[]> {
    const files = [...HOME_CREDENTIALS, ...HOME_SETTINGS].map((path) => join(home(), path));
    const folders = [this.folder];
    for (const folder of folders) {
      for (const entry of await entriesOf(folder)) {
        if (entry.name === '.git') files.push(join(folder, '.git', 'config'));
        if (!entry.isDirectory()) files.push(join(folder, entry.name));
        else if (!NOT_SEARCHED.test(entry.name) && folders.length < MOST_FOLDERS)
          folders.push(join(folder, entry.name));
      }
    }
    const others = [home(), join(home(), '.ssh')];
    for (let folder = this.folder; folder !== dirname(folder);) others.push((folder = dirname(folder)));
    for (const folder of others) {
      files.push(join(folder, '.git', 'config'));
      for (const { name } of await entriesOf(folder)) files.push(join(folder, name));
    }

    // What a template such as .env.example says is public, even where .env has not changed it.
    const published = files
      .filter((path) => isTemplate(path) && !isCredentialFile(path))
      .map((path) => textOf(path))
      .join('\n');
    const holders = files.filter(mayHoldSecrets);
    for (const secret of holders.flatMap(secretsOfFile))
      if (!published.includes(secret)) this.values.add(secret);
    const credentials = holders.filter(isCredentialFile);
    for (const text of credentials.map((path) => textOf(path)?.trim() ?? ''))
      if (text.length >= SHORTEST_FILE && !published.includes(text)) this.texts.add(text);
    return credentials;
  }

  /** The credential files that are in the folder once links are followed, relative to it. */
  async filesInFolder(): Promise<string[]> {
    const [folder, ...files] = await Promise.all(
      [this.folder, ...(await this.learn())].map((it) => realpath(it)),
    );
    return [...new Set(files.map((file) => relative(folder!, file)))].filter(
      (file) => !file.startsWith('../'),
    );
  }

  /** A credential file that `command` names or prints is hidden whole, even the values that do not look like secrets. */
  redact(text: string, command = ''): string {
    const named = this.filesNamedIn(command).filter(isCredentialFile);
    const files = [
      ...named.map((path) => textOf(path) ?? ''),
      ...[...this.texts].filter((file) => text.includes(file)),
    ];
    return redactor([...this.values, ...named.flatMap(secretsOfFile)])(files.reduce(withoutFile, text))
      .replace(KEY_BODY, `$1${REDACTED}\n`)
      .replace(TOKEN, REDACTED);
  }

  private filesNamedIn(command: string): string[] {
    const words = new Set(command.replace(/\$HOME\b|\$\{HOME\}/g, '~').split(/[\s"'`;|&<>()=,@]+/));
    return [...words].filter(Boolean).map((word) => resolve(this.folder, word.replace(/^~(?=\/)/, home)));
  }
}

/** Hides a file's lines, its values, and its base64. The names of variables stay, since they help and harm nobody. */
function withoutFile(output: string, text: string): string {
  const lines = text.split(/\r?\n/).flatMap((line) => (/\w/.test(line) ? line.trim() : []));
  const named = lines
    .filter((line) => line.length >= 4)
    .sort((a, b) => b.length - a.length)
    .reduce(
      (clean, line) =>
        clean.replaceAll(line, `${/^(export )?\w+=(?=[^=])/.exec(line)?.[0] ?? ''}${REDACTED}`),
      output,
    );
  const variables = Object.entries(parseEnv(text));
  // Elsewhere a secret this short is hidden only beside its name.
  const short = new Set(variables.filter((it) => secretsOfVariable(it).length > 0).map(([, value]) => value));
  const rest = named.replace(/[^\s"']+/g, (word) => (short.has(word) ? REDACTED : word));
  const base64 = Buffer.from(text).toString('base64');
  return redactor([...variables.map(([, value]) => value), base64, ...(base64.match(/.{1,76}/g) ?? [])])(
    rest,
  );
}
