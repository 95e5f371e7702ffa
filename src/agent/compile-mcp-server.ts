import { z } from 'zod';
import { UsageError } from '../core/errors';
import { withoutUndefined } from '../core/json';
import { EFFECTS } from '../core/tools/effects';
import { secretsOfArguments, secretsOfSetting, type Named } from './find-secrets';
import { duration, parse, retries } from './options';
import { redactor, Tokens, type Redact } from './secrets';

// People write ports and switches bare.
const values = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String))
  .default({});
const effect = z.enum(EFFECTS);

export const TYPES = ['stdio', 'http', 'streamable-http', 'sse'] as const;

const text = z.string('must be text').trim().min(1, 'must not be empty');
const oauth = z.strictObject({
  clientId: text,
  clientSecret: text,
  scope: text.optional(),
  issuer: text.optional(),
});

const authProvider = z.custom<object>((given) => {
  const has = (method: string) => typeof (given as Record<string, unknown> | null)?.[method] === 'function';
  return has('token') || (has('tokens') && has('clientInformation'));
}, 'must have a token() method, or be an OAuthClientProvider of the MCP SDK');

export const serverSchema = z.strictObject({
  type: z.enum(TYPES, 'must be "stdio", "http" or "sse"').optional(),
  command: text.optional(),
  args: z.array(z.union([z.string(), z.number()]).transform(String)).default([]),
  env: values,
  cwd: z.string().optional(),
  url: z.string().trim().optional(),
  headers: values,
  oauth: oauth.optional(),
  authProvider: authProvider.optional(),
  disabled: z.boolean().default(false),
  tools: z.array(z.string()).optional(),
  effect: z
    .union([effect, z.record(z.string(), effect)], 'must be an effect, or one for each tool by name')
    .optional(),
  approval: z
    .union([z.boolean(), z.array(z.string())], 'must be true, or a list of tool names')
    .default(false),
  retries: retries.optional(),
  timeout: duration.prefault('300s'),
  connectTimeout: duration.prefault('30s'),
  idleTimeout: duration.prefault('10m'),
});

/** An MCP server with its variables filled in. It holds secrets, so it never leaves the worker. */
export interface McpServer extends z.output<typeof serverSchema> {
  name: string;
  secrets: string[];
  tokens: Tokens;
  redact: Redact;
}

export function compileServer(name: string, given: unknown, subject: string): McpServer {
  const where = `${subject}, MCP server "${name}"`;
  const server = parse(serverSchema, given, where);
  const substituted: Named[] = [];
  const expand = (text: string) =>
    text.replace(/\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}/g, (_, variable: string, fallback?: string) => {
      const value = fallback === undefined ? process.env[variable] : process.env[variable] || fallback;
      if (value === undefined && !server.disabled)
        throw new UsageError(
          `${where}: it needs \${${variable}}, which is not set. Set it, or write \${${variable}:-default}.`,
        );
      substituted.push([variable, value ?? '']);
      return value ?? '';
    });
  const expandAll = (record: Record<string, string>) =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, expand(value)]));
  const [command, cwd, url] = [server.command, server.cwd, server.url].map((text) => text && expand(text));
  const [args, env, headers] = [server.args.map(expand), expandAll(server.env), expandAll(server.headers)];

  if (!server.disabled && !command === !url)
    throw new UsageError(`${where}: give it either a command or a url.`);
  if (url && !server.disabled && !(/^https?:/i.test(url) && URL.canParse(url)))
    throw new UsageError(`${where}: its url must start with https:// or http://.`);
  const mangled = Object.keys(headers).find((key) => /[^ -~]/.test(headers[key]!.trim()));
  if (mangled && !server.disabled) {
    throw new UsageError(
      `${where}: its header ${mangled} holds a character that HTTP does not allow, such as a no-break space. Type it again.`,
    );
  }
  const oauth = server.oauth && (expandAll(withoutUndefined(server.oauth)) as typeof server.oauth);
  if (!server.disabled && (oauth ?? server.authProvider) && !url)
    throw new UsageError(`${where}: oauth and authProvider need a url. Give a command its secrets in env.`);
  if (oauth && server.authProvider)
    throw new UsageError(`${where}: give it oauth or authProvider, not both.`);

  const named: Named[] = [
    ...substituted,
    ...Object.entries(env),
    ...Object.entries(headers),
    ['url', url ?? ''],
    ['secret', oauth?.clientSecret ?? ''],
  ];
  const secrets = [...named.flatMap(secretsOfSetting), ...secretsOfArguments(args)];
  const tokens = new Tokens();
  const redact = redactor(secrets, [tokens]);
  return { ...server, name, command, cwd, url, args, env, headers, oauth, secrets, tokens, redact };
}
