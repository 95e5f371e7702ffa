import { z } from 'zod';
import { UsageError } from '../core/errors';
import { EFFECTS } from '../core/tools/effects';
import { duration, parse, retries } from './options';
import { redactor, type Redact } from './secrets';

// People write ports and switches bare.
const values = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String))
  .default({});
const effect = z.enum(EFFECTS);

export const serverSchema = z.strictObject({
  type: z
    .enum(
      ['stdio', 'http', 'streamable-http'],
      'must be "stdio" or "http"; the old "sse" transport is not supported',
    )
    .optional(),
  command: z.string().trim().min(1).optional(),
  args: z.array(z.union([z.string(), z.number()]).transform(String)).default([]),
  env: values,
  cwd: z.string().optional(),
  url: z.string().trim().optional(),
  headers: values,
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
  const named = [
    ...substituted,
    ...Object.entries(env),
    ...Object.entries(headers),
    ...(url && URL.canParse(url) ? partsOf(new URL(url)) : []),
  ];
  const secrets = named
    .filter(maySecret)
    .flatMap(([, value]) => [value, value.replace(/^(Bearer|Basic|Token) /i, '')]);
  return { ...server, name, command, cwd, url, args, env, headers, secrets, redact: redactor(secrets) };
}

type Named = [name: string, value: string];

function partsOf({ href, username, password, pathname, searchParams }: URL): Named[] {
  return [
    ['url', href],
    ['', username],
    ['password', password],
    ...pathname.split('/').map((part): Named => ['', part]),
    ...searchParams,
  ];
}

/** Redacting a folder or a plain word, such as "production", would damage results for nothing. */
function maySecret([name, value]: Named): boolean {
  return (
    /key|token|secret|pass|auth|credential/i.test(name) ||
    !/^([/~.]|[A-Za-z]:\\|application\/|[a-z]{1,15}$)/.test(value)
  );
}
