// The only way in to the files that load the MCP SDK, so that agents without MCP do not pay for it.
import {
  ProtocolError,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import { LONGEST_TIMER_MS } from '../../src/clock';
import { isRecord } from '../../src/core/json';
import { watchForBreaks } from './breaks';
import { didNothing, failure, isForgotten, isUnknownMethod } from './failure';
import { handshake } from './handshake';
import { exchanges, type Exchange } from './http';
import { allPages, type ToolList } from './pages';

type Result = Record<string, unknown>;

/** Its methods throw a `ToolFailure` that names the server. */
export interface Connection {
  listTools(): Promise<ToolList>;
  /** Has no deadline, since the activity keeps that. */
  callTool(name: string, input: unknown, signal: AbortSignal): Promise<Result>;
  /** What the server wants a model to know. */
  readonly instructions?: string;
  /** The server has said that its tools are no longer those that were last listed. */
  readonly listChanged: boolean;
  /** The server has gone, or has forgotten this session. */
  readonly dead: boolean;
  close(): Promise<void>;
}

/** The SDK's own schemas would reject a whole list for one malformed tool. */
const anyResult = z.looseObject({});

/** In revision 2026-07-28 the SDK checks a list whatever schema it is given, so the tools pass under another key. */
function sparingLists(transport: Transport): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) => {
    if ('result' in message && Array.isArray(message.result.tools)) {
      const { tools, nextCursor } = message.result;
      const required = { resultType: 'complete', ttlMs: 0, cacheScope: 'private' };
      message.result = {
        ...required,
        ...message.result,
        tools: [],
        nextCursor: undefined,
        page: { tools, nextCursor },
      };
    }
    deliver?.(message, extra);
  };
}

export async function connect(server: McpServer): Promise<Connection> {
  const link = await handshake(server);
  const { client, transport } = link;
  if (client.getProtocolEra() === 'modern') sparingLists(transport);
  const inFlight = new Map<AbortController, string>();
  let dead = false;
  let closed: Promise<void> | undefined;
  let listed: ToolList | undefined;
  let listChanged = false;

  function fail(why: string, only?: string) {
    for (const [request, method] of inFlight)
      if (method === (only ?? method)) request.abort(new SdkError(SdkErrorCode.ConnectionClosed, why));
  }
  client.setNotificationHandler('notifications/tools/list_changed', () => void (listChanged = true));
  client.onclose = () => (dead = true);
  watchForBreaks(link, {
    broken(why) {
      dead = true;
      fail(why);
      void close();
    },
    // Some servers answer the handshake's last notification with an error, just as their tools are listed.
    garbled: (why) => fail(why, 'tools/call'),
  });

  async function request(method: string, send: (broken: AbortSignal) => Promise<Result>): Promise<Result> {
    const exchange: Exchange = {};
    const stop = new AbortController();
    const wasDead = dead;
    inFlight.set(stop, method);
    try {
      if (dead) throw new SdkError(SdkErrorCode.ConnectionClosed, 'its connection has closed');
      return await exchanges.run(exchange, () => send(stop.signal));
    } catch (error) {
      dead ||= isForgotten(error, exchange);
      const nothingHappened = wasDead || didNothing(error, exchange);
      const stderr = dead ? link.stderr() : '';
      throw failure(server, `failed on ${method}`, { error, exchange, nothingHappened, stderr });
    } finally {
      inFlight.delete(stop);
    }
  }

  const readPage = (cursor: unknown) =>
    request('tools/list', (signal) =>
      client
        .request({ method: 'tools/list', params: cursor === undefined ? {} : { cursor } }, anyResult, {
          timeout: Math.min(server.connectTimeout, LONGEST_TIMER_MS),
          signal,
        })
        .then((result) =>
          isRecord(result.page) && client.getProtocolEra() === 'modern' ? result.page : result,
        )
        .catch((error: unknown) => {
          const refused = error instanceof ProtocolError;
          // Asked even if it announces no tools, since some servers that have them forget to.
          const hasNone = isUnknownMethod(error) || (refused && !client.getServerCapabilities()?.tools);
          if (cursor === undefined ? hasNone : cursor === '' && refused) return {};
          throw error;
        }),
    );
  async function listTools() {
    listChanged = false;
    return (listed = await allPages(readPage));
  }

  async function callTool(name: string, input: unknown, cancelled: AbortSignal): Promise<Result> {
    const params = { name, arguments: input as Result };
    const toolDefinition = await withHeaders(name);
    return request('tools/call', (broken) => {
      const options = { timeout: LONGEST_TIMER_MS, signal: AbortSignal.any([cancelled, broken]) };
      return toolDefinition
        ? client.callTool(params, { ...options, toolDefinition })
        : client.request({ method: 'tools/call', params }, anyResult, options);
    });
  }

  /** In revision 2026-07-28, a tool's schema can ask for arguments to be copied into HTTP headers. */
  async function withHeaders(name: string): Promise<Tool | undefined> {
    if (!server.url || client.getProtocolEra() !== 'modern') return undefined;
    const { entries } = listed ?? (await listTools());
    const inputSchema = (entries.find((entry) => isRecord(entry) && entry.name === name) as Tool | undefined)
      ?.inputSchema;
    return inputSchema && JSON.stringify(inputSchema).includes('"x-mcp-header"')
      ? { name, inputSchema }
      : undefined;
  }

  const close = () => (closed ??= end().catch(() => undefined));
  async function end() {
    // A server that does not answer must not hold up the end of a run.
    const giveUp = setTimeout(() => void client.close(), 2000);
    if (transport instanceof StreamableHTTPClientTransport)
      await transport.terminateSession().catch(() => undefined);
    clearTimeout(giveUp);
    await client.close();
  }

  return {
    get dead() {
      return dead;
    },
    get listChanged() {
      return listChanged;
    },
    instructions: client.getInstructions(),
    listTools,
    callTool,
    close,
  };
}
