// The only file that loads the MCP SDK, so that agents without MCP do not pay for it.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import {
  StreamableHTTPClientTransport,
  StreamableHTTPError,
} from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import { ToolFailure } from '../../src/agent/define';
import { messageOf } from '../../src/core/errors';
import { oneLine } from '../../src/core/text';
import { classify, type ErrorClass } from '../../src/core/tools/error-classes';

export interface Connection {
  /** Throws a `ToolFailure` that names the server. */
  request(
    method: string,
    params: Record<string, unknown>,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<Record<string, unknown>>;
  /** The server has gone, or has forgotten this session. */
  readonly dead: boolean;
  close(): Promise<void>;
}

const BY_CODE: Record<number, ErrorClass> = {
  [ErrorCode.ConnectionClosed]: 'transient',
  [ErrorCode.RequestTimeout]: 'transient',
  [ErrorCode.InvalidParams]: 'validation',
  [ErrorCode.MethodNotFound]: 'validation',
};

export async function connect(server: McpServer): Promise<Connection> {
  const { name, command = '', args, env, cwd, url, headers, redact } = server;
  const client = new Client({ name: 'loopfuse', version: '1' });
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    : new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe' });
  let stderr = '';
  let dead = false;
  if (transport instanceof StdioClientTransport)
    transport.stderr?.on('data', (chunk) => (stderr = (stderr + String(chunk)).slice(-20_000)));
  client.onclose = () => (dead = true);

  function failure(what: string, error: unknown, nothingHappened: boolean): ToolFailure {
    const http = error instanceof StreamableHTTPError ? { status: error.code } : error;
    const missing = (error as { code?: unknown }).code === 'ENOENT';
    const errorClass = missing
      ? 'validation'
      : error instanceof McpError
        ? (BY_CODE[error.code] ?? 'unknown')
        : classify(http, 0).errorClass;
    const said = dead && stderr.trim() ? ` It said: ${oneLine(redact(stderr).slice(-400), 400)}` : '';
    const why = missing
      ? `there is no command "${command}"${cwd ? ', or no such cwd' : ''}`
      : messageOf(error);
    return new ToolFailure(`The MCP server "${name}" ${what}: ${oneLine(redact(why), 600)}.${said}`, {
      errorClass,
      nothingHappened,
    });
  }

  async function close() {
    // A server that does not answer must not hold up the end of a run.
    const giveUp = setTimeout(() => void client.close(), 2000);
    if (transport instanceof StreamableHTTPClientTransport)
      await transport.terminateSession().catch(() => undefined);
    clearTimeout(giveUp);
    await client.close();
  }

  try {
    await client.connect(transport, { timeout: server.connectTimeout });
  } catch (error) {
    const failed = failure('did not start', error, true);
    void close();
    throw failed;
  }

  return {
    get dead() {
      return dead;
    },
    close,
    async request(method, params, timeout, signal) {
      try {
        // The SDK's own schemas would reject a whole list for one malformed tool.
        return await client.request({ method, params }, z.looseObject({}), { timeout, signal });
      } catch (error) {
        const forgotten =
          error instanceof StreamableHTTPError &&
          (error.code === 404 || (error.code === 400 && /session|not initialized/i.test(error.message)));
        dead ||= forgotten;
        throw failure(`failed on ${method}`, error, forgotten);
      }
    },
  };
}
