import { z } from 'zod';
import { serverSchema } from '../src/agent/compile-mcp-server';
import type { Agent } from '../src/agent/define';
import { parse } from '../src/agent/options';
import { UsageError } from '../src/core/errors';
import { readJson } from './json-file';
import { colors, tell } from './terminal';

const servers = z.record(z.string(), z.looseObject({})).optional();
const fileSchema = z.object({ mcpServers: servers, servers });

/** The servers of a `.mcp.json`. Other programs keep settings of their own there, which are passed over. */
export function readMcpConfig(file: string): NonNullable<Agent['mcpServers']> {
  const parsed = parse(fileSchema, readJson(file), `Cannot use ${file}`);
  const found = parsed.mcpServers ?? parsed.servers;
  if (!found)
    throw new UsageError(
      `Cannot use ${file}: it must be like { "mcpServers": { "name": { "command": "..." } } }.`,
    );
  const entries = Object.entries(found).map(([name, server]) => {
    const known = Object.entries(server).filter(([key, value]) => {
      if (!(key in serverSchema.shape))
        tell(`Ignoring "${key}" of MCP server "${name}" in ${file}.`, colors.yellow);
      return key in serverSchema.shape && value !== null;
    });
    return [name, Object.fromEntries(known)] as const;
  });
  return Object.fromEntries(entries);
}
