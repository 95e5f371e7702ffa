// Reads the MCP files of Claude Code and its plugins, Claude Desktop, VS Code, Cursor and Cline.
import { basename, resolve } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { serverSchema, TYPES } from '../../src/agent/compile-mcp-server';
import type { McpServerOptions } from '../../src/agent/define';
import { parse } from '../../src/agent/options';
import { messageOf, UsageError } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';
import { readJson, readText } from '../input/json';
import { colors, tell } from '../output/terminal';
import { fillVariables, projectOf, Unsupported, type Input } from './mcp-variables';

type Entry = Record<string, unknown>;

const servers = z
  .record(z.string(), z.looseObject({}, 'must be an object with a command or a url'))
  .nullish();
const inputs = z
  .array(z.object({ id: z.string(), default: z.string().optional().catch(undefined) }))
  .catch([]);
const section = z.object({ mcpServers: servers, servers, inputs }, 'must be a JSON object');

/** Other programs' names for the same options. */
const ALIASES = new Map([
  ['serverUrl', 'url'],
  ['httpUrl', 'url'],
  ['transport', 'type'],
  ['transportType', 'type'],
  ['includeTools', 'tools'],
  ['enabledTools', 'tools'],
]);

/** Cline and its forks write these. */
const CLINE_KEYS = ['autoApprove', 'alwaysAllow', 'transportType'];

/** Other programs' lists of the tools that the model must not have. */
const DENY_LISTS = ['disabledTools', 'excludeTools'];

/** These hold the model back, so to ignore one that is misspelt would let it do more than was meant. */
const GUARDS = ['approval', 'tools', 'effect', 'disabled'];

/** Other programs keep settings of their own in such a file, which are passed over. */
export function readMcpConfig(
  file: string,
  warn = (text: string) => tell(text, colors.yellow),
): Record<string, McpServerOptions> {
  const { entries, inputs } = entriesOf(readJson(file), file);
  const usable = entries.flatMap(([name, entry]) => {
    const where = `MCP server "${name}" in ${file}`;
    try {
      return [[name, serverOf(entry, { file, inputs, where, warn })] as const];
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      warn(`Leaving out ${where}, because ${error.message}.`);
      return [];
    }
  });
  if (entries.length > 0 && usable.length === 0)
    throw new UsageError(`Cannot use ${file}: none of its servers can be used.`);
  return Object.fromEntries(usable);
}

function entriesOf(json: unknown, file: string): { entries: [string, Entry][]; inputs: Input[] } {
  const isServer = (value: unknown): value is Entry =>
    isRecord(value) &&
    ['command', 'url', 'serverUrl', 'httpUrl'].some((key) => typeof value[key] === 'string');
  // VS Code's settings.json has them one level down.
  const holder = isRecord(json) && isRecord(json.mcp) && 'servers' in json.mcp ? json.mcp : json;
  const { mcpServers, servers, inputs } = parse(section, holder, `Cannot use ${file}`);
  if (mcpServers ?? servers) return { entries: Object.entries({ ...servers, ...mcpServers }), inputs };
  const entries = Object.entries(json as Entry).filter((pair): pair is [string, Entry] => isRecord(pair[1]));
  if (entries.some(([, entry]) => isServer(entry))) return { entries, inputs };
  throw new UsageError(
    `Cannot use ${file}: it must be like { "mcpServers": { "name": { "command": "..." } } }.`,
  );
}

interface Source {
  file: string;
  inputs: Input[];
  where: string;
  warn: (text: string) => void;
}

function serverOf(given: Entry, source: Source): McpServerOptions {
  const { file, inputs, where } = source;
  if (given.disabled === true || given.enabled === false) return { disabled: true };
  const kept: Entry = {};
  for (const [written, value] of Object.entries(given)) {
    const key =
      typeof value === 'string' || Array.isArray(value) ? (ALIASES.get(written) ?? written) : written;
    if (value === null || key === 'enabled' || DENY_LISTS.includes(key)) continue;
    if (key === 'envFile' || Object.hasOwn(serverSchema.shape, key)) kept[key] = value;
    else passOver(written, source);
  }
  const project = projectOf(file);
  const { envFile, ...server } = fillVariables(kept, project, inputs);

  if (typeof server.type === 'string') server.type = typeOf(server.type);
  if (typeof server.url === 'string' && /^\s*wss?:/i.test(server.url))
    throw new Unsupported('WebSocket is not a supported transport');
  if (isRecord(server.oauth)) server.oauth = oauthOf(server.oauth, server, source);
  if (Array.isArray(server.tools) && server.tools.includes('*')) delete server.tools;
  const denied = DENY_LISTS.flatMap((key) => given[key] ?? []);
  if (denied.length > 0) {
    if (!Array.isArray(server.tools))
      throw new Unsupported('it turns some tools off. List those that the model may use under "tools"');
    server.tools = server.tools.filter((tool) => !denied.includes(tool as string));
  }
  if (/^\d+(\.\d+)?$/.test(String(server.timeout))) server.timeout = timeoutOf(given, source);
  if (typeof envFile === 'string')
    server.env = { ...readEnv(resolve(project, envFile), where), ...(server.env as object) };
  return server;
}

function passOver(key: string, { where, warn }: Source): void {
  const meant = /approval/i.test(key)
    ? 'approval'
    : GUARDS.find((guard) => distance(key.toLowerCase(), guard) <= 1);
  if (meant)
    throw new UsageError(`Cannot use ${where}: there is no option "${key}" (did you mean "${meant}"?).`);
  warn(`Ignoring "${key}" of ${where}.`);
}

function typeOf(written: string): string | undefined {
  const type = written.trim().toLowerCase();
  if (/^streamable[-_ ]?http$/.test(type)) return 'http';
  if (type === 'local' || type === 'remote' || type === '') return undefined;
  if (TYPES.some((known) => known === type)) return type;
  throw new Unsupported(`its type "${written}" is not one of stdio, http and sse`);
}

/** Without a secret, these are another program's settings for signing in through a browser. */
function oauthOf(oauth: Entry, { headers }: Entry, { where, warn }: Source): Entry | undefined {
  const { scopes, ...rest } = oauth;
  if (Object.keys(oauth).some((key) => /secret/i.test(key)))
    return scopes ? { scope: Array.isArray(scopes) ? scopes.join(' ') : scopes, ...rest } : rest;
  if (!headers) throw new Unsupported('its oauth has no clientSecret, and signing in needs a browser then');
  warn(`Ignoring "oauth" of ${where}, which has no clientSecret.`);
  return undefined;
}

/** A bare number is seconds to Cline, which allows up to an hour, and milliseconds to the others. */
function timeoutOf(given: Entry, { file, where, warn }: Source): number {
  const amount = Number(given.timeout);
  const isCline =
    CLINE_KEYS.some((key) => key in given) ||
    given.type === 'streamableHttp' ||
    /cline/i.test(basename(file));
  const inSeconds = amount < 1000 || (isCline && amount <= 3600);
  if (!isCline && amount <= 3600)
    warn(
      `Reading the timeout of ${where} as ${amount} ${inSeconds ? 'seconds' : 'milliseconds'}. To be exact, write "${amount}s" or "${amount}ms".`,
    );
  return inSeconds ? amount * 1000 : amount;
}

function readEnv(path: string, where: string): Record<string, string> {
  try {
    return parseEnv(readText(path));
  } catch (error) {
    throw new UsageError(`Cannot read the envFile of ${where}: ${messageOf(error)}.`);
  }
}
