// The variables that editors fill in themselves. Environment variables are left for the agent's compiler.
import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import { isRecord } from '../../src/core/json';

/** A server that needs what only another program can give it. The message follows "because". */
export class Unsupported extends Error {}

export interface Input {
  id?: string;
  default?: string;
}

/** The folder that a file describes: the one that it is in, or the one above `.vscode` and the like. */
export function projectOf(file: string): string {
  const folder = dirname(resolve(file));
  if (!/^\.(vscode|cursor|roo|gemini|claude-plugin)$/.test(basename(folder))) return folder;
  // A file for all of a user's projects means the current one.
  return dirname(folder) === homedir() ? process.cwd() : dirname(folder);
}

/** Fills them in throughout a JSON value. */
export function fillVariables<T>(given: T, project: string, inputs: Input[]): T {
  const known = new Map([
    ['workspaceFolder', project],
    ['workspaceRoot', project],
    ['workspaceFolderBasename', basename(project)],
    ['userHome', homedir()],
    ['pathSeparator', sep],
    ['/', sep],
    ['CLAUDE_PLUGIN_ROOT', process.env.CLAUDE_PLUGIN_ROOT ?? project],
    ['CLAUDE_PROJECT_DIR', process.env.CLAUDE_PROJECT_DIR ?? process.cwd()],
  ]);

  function valueOf(whole: string, name: string): string {
    if (/^(command|config|workspaceFolder):(?!-)/.test(name))
      throw new Unsupported(`only an editor can fill in ${whole}`);
    if (!name.startsWith('input:')) return known.get(name) ?? whole;
    const id = name.slice('input:'.length);
    const variable = id.replace(/\W/g, '_').toUpperCase();
    if (process.env[variable] !== undefined) return `\${${variable}}`;
    const preset = inputs.find((input) => input.id === id)?.default;
    if (preset !== undefined) return preset;
    throw new Unsupported(`an editor would ask for ${whole}. Set the environment variable ${variable}`);
  }

  function fill(value: unknown): unknown {
    if (typeof value === 'string') return value.replace(/\$\{([^}]*)\}/g, valueOf);
    if (Array.isArray(value)) return value.map(fill);
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, fill(inner)]));
  }
  return fill(given) as T;
}
