// An MCP server's tools, listed when a run starts and called through the same path as any other tool.
import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import type { Callable, Offered } from '../../src/agent/compile-tool';
import { isToolFailure, ToolFailure } from '../../src/agent/define';
import { withOwnKeys } from '../../src/agent/json-schema/top-level';
import { validatorOf } from '../../src/agent/json-schema/validate';
import { LONGEST_TIMER_MS } from '../../src/clock';
import { messageOf, UsageError } from '../../src/core/errors';
import type { McpCall } from '../../src/core/run/protocol';
import type { ToolRules } from '../../src/core/run/rules';
import { sizeOf } from '../../src/core/text';
import { retryTable, type Retries } from '../../src/core/tools/retries';
import type { Connection } from './connect';
import { legalName, legalSchema } from './schemas';
import type { Sessions } from './sessions';

const MOST_PAGES = 50;
const MAX_TOOL_BYTES = 64 * 1024;

const listedTool = z.object({
  name: z.string(),
  description: z.string().optional().catch(undefined),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.unknown(), idempotentHint: z.unknown() }).partial().catch({}),
});

export async function listTools(
  sessions: Sessions,
  run: string,
  server: McpServer,
  agentRetries: Retries,
): Promise<{ tools: Offered[]; warnings: string[] }> {
  const listed = await sessions.use(run, server, undefined, (connection) => allPages(connection, server));
  const names = listed.map((entry) => listedTool.safeParse(entry).data?.name);
  // A misspelt name under `approval` would leave the tool unguarded.
  const configured = [
    server.tools,
    server.approval,
    typeof server.effect === 'object' && Object.keys(server.effect),
  ].flat();
  const unknown = configured.find((name) => typeof name === 'string' && !names.includes(name));
  if (unknown)
    throw new UsageError(
      `The MCP server "${server.name}" has no tool "${unknown}". It has: ${names.join(', ')}.`,
    );

  const tools: Offered[] = [];
  const warnings: string[] = [];
  for (const [at, entry] of listed.entries()) {
    const name = names[at];
    if (server.tools && !server.tools.includes(name ?? '')) continue;
    try {
      if (name === undefined) throw new Error('it has no name');
      if (sizeOf(entry) > MAX_TOOL_BYTES) throw new Error('its definition is over 64 KB');
      tools.push(offer(server, listedTool.parse(entry), agentRetries));
    } catch (error) {
      warnings.push(`left out the tool "${name}" of MCP server "${server.name}": ${messageOf(error)}`);
    }
  }
  return { tools, warnings };
}

async function allPages(connection: Connection, server: McpServer): Promise<unknown[]> {
  const tools: unknown[] = [];
  let cursor: unknown;
  for (let page = 0; page < MOST_PAGES && (page === 0 || cursor); page++) {
    const result = await connection.request('tools/list', cursor ? { cursor } : {}, server.connectTimeout);
    tools.push(...[result.tools ?? []].flat());
    cursor = result.nextCursor;
  }
  // A tool's name must stay as it is, or the tool could not be called.
  const clean = (key: string, value: unknown) =>
    typeof value === 'string' ? (key === 'name' ? value : server.redact(value)).toWellFormed() : value;
  return JSON.parse(JSON.stringify(tools, clean)) as unknown[];
}

function offer(
  server: McpServer,
  { name: tool, description, inputSchema, annotations }: z.output<typeof listedTool>,
  agentRetries: Retries,
): Offered {
  const name = legalName(`${server.name}__${tool}`);
  const { schema, renamed } = legalSchema(inputSchema);
  const chosen =
    typeof server.effect === 'object' ? new Map(Object.entries(server.effect)).get(tool) : server.effect;
  const hinted =
    annotations.readOnlyHint === true ? 'read' : annotations.idempotentHint === true ? 'idempotent' : 'write';
  const gated = server.approval === true || (server.approval && server.approval.includes(tool));
  const rules: ToolRules = {
    name,
    effect: chosen ?? hinted,
    timeoutMs: server.timeout,
    retries: retryTable(agentRetries, server.retries),
    approval: gated ? 'always' : undefined,
    mcp: { server: server.name, tool, renamed },
  };
  return { definition: { name, description, input_schema: schema }, rules };
}

/** `used` hears which session the call went to. */
export function mcpTool(
  sessions: Sessions,
  run: string,
  server: McpServer,
  target: McpCall,
  definition: Anthropic.Tool,
  used: (token: string) => void,
): Callable {
  return {
    needsApproval: () => false,
    parse(input) {
      validatorOf(definition.input_schema)(input);
      return withOwnKeys(input, target.renamed);
    },
    async run(input, { signal }) {
      let forgotten = false;
      const send = () =>
        sessions.use(run, server, target.session, async (connection, token) => {
          used(token);
          const params = { name: target.tool, arguments: input };
          // The activity keeps the deadline.
          return connection
            .request('tools/call', params, LONGEST_TIMER_MS, signal)
            .finally(() => (forgotten = connection.dead));
        });
      // A server that has forgotten the session did not run the call, so it is safe to send again.
      const result = await send().catch((error) => {
        if (forgotten && isToolFailure(error) && error.nothingHappened) return send();
        throw error;
      });
      return contentOf(result);
    },
  };
}

const contentBlock = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  resource: z.looseObject({}).optional(),
});

function contentOf({ content, structuredContent, isError }: Record<string, unknown>): unknown {
  const blocks = (z.array(contentBlock).safeParse(content).data ?? []).map((block) => {
    if (block.type === 'image' || block.type === 'audio')
      return { type: block.type, data: String(block.data), mimeType: String(block.mimeType) };
    if (typeof block.resource?.blob === 'string')
      return { type: 'image', data: block.resource.blob, mimeType: '' };
    const text = block.text ?? block.resource?.text;
    return { type: 'text', text: typeof text === 'string' ? text : JSON.stringify(block) };
  });
  if (!isError)
    return blocks.length > 0
      ? blocks
      : (structuredContent ?? (Array.isArray(content) && content.length === 0 ? '' : content));
  const message = blocks.map((block) => block.text ?? '').join('\n');
  throw new ToolFailure(message, { errorClass: message.includes('-32602') ? 'validation' : 'unknown' });
}
